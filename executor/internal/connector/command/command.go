// Package command runs a step's program, and exchanges tables with it over pipes.
package command

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/fault"
)

// Input is a table for the program. Write gives it as one Parquet file.
type Input struct {
	Table string
	Write func(ctx context.Context, to io.Writer) error
}

// Call is one run of a program.
type Call struct {
	*definition.Command
	Dir    string
	Tables []Input
	// Protected keeps what the program prints out of errors.
	Protected bool
}

const maxStderrBytes = 4000

// Do runs the program, and returns each output as a Parquet file. The first input is its standard input, and the first
// output its standard output. SLUICE_INPUTS and SLUICE_OUTPUTS map every table to the path of its pipe.
func (c Call) Do(ctx context.Context) (map[string][]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.Run[0], c.Run[1:]...)
	cmd.Dir = c.Dir
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	stderr := &tail{}
	if !c.Protected {
		cmd.Stderr = stderr
	}
	p := &pipes{cmd: cmd}
	defer p.close()
	var names []string
	for _, input := range c.Tables {
		names = append(names, input.Table)
	}
	writers, err := p.open("SLUICE_INPUTS", names, true)
	if err != nil {
		return nil, err
	}
	readers, err := p.open("SLUICE_OUTPUTS", c.Order, false)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat([]string{"PATH", "HOME", "LANG"}, c.Env) {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if err := cmd.Start(); err != nil {
		return nil, fault.Invalidf(
			"the command cannot be started (%w); install it, or give its path from the project's folder",
			err,
		)
	}
	for _, end := range p.theirs {
		_ = end.Close()
	}
	contents := make([][]byte, len(readers))
	var group errgroup.Group
	for i, w := range writers {
		group.Go(func() error {
			defer w.Close() //nolint:errcheck // the program's exit status shows any failure
			// A program need not read all that it is offered.
			if err := c.send(ctx, c.Tables[i], w); err != nil && !errors.Is(err, syscall.EPIPE) {
				cancel()
				return err
			}
			return nil
		})
	}
	for i, r := range readers {
		group.Go(func() (err error) {
			contents[i], err = io.ReadAll(r)
			return err
		})
	}
	exitErr := cmd.Wait()
	_ = cmd.Cancel() // its children would keep the pipes open
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if exitErr != nil && c.Protected {
		return nil, fmt.Errorf(
			"the command ended with %w (what it printed is withheld, since it may quote protected values); "+
				"try it on open data",
			exitErr,
		)
	}
	if exitErr != nil {
		return nil, fmt.Errorf("the command ended with %w:\n%s", exitErr, bytes.TrimSpace(stderr.text))
	}
	outputs := map[string][]byte{}
	for i, table := range c.Order {
		var err error
		if outputs[table], err = c.decodeOutput(table, contents[i]); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// pipes holds both ends of the pipes between Sluice and a program.
type pipes struct {
	cmd          *exec.Cmd
	ours, theirs []*os.File
}

// open creates a pipe for each table, and returns Sluice's ends. The program finds its own in the variable.
func (p *pipes) open(variable string, tables []string, toProgram bool) (ends []*os.File, err error) {
	paths := map[string]string{}
	for i, table := range tables {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		if toProgram {
			ours, theirs = theirs, ours
		}
		ends = append(ends, ours)
		p.ours = append(p.ours, ours)
		p.theirs = append(p.theirs, theirs)
		switch {
		case i > 0:
			paths[table] = fmt.Sprint("/dev/fd/", 3+len(p.cmd.ExtraFiles))
			p.cmd.ExtraFiles = append(p.cmd.ExtraFiles, theirs)
		case toProgram:
			paths[table] = "/dev/stdin"
			p.cmd.Stdin = theirs
		default:
			paths[table] = "/dev/stdout"
			p.cmd.Stdout = theirs
		}
	}
	encoded, _ := json.Marshal(paths) // strings always encode
	p.cmd.Env = append(p.cmd.Env, variable+"="+string(encoded))
	return ends, nil
}

func (p *pipes) close() {
	for _, end := range slices.Concat(p.ours, p.theirs) {
		_ = end.Close() // most are closed already
	}
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(b []byte) (int, error) {
	t.text = append(t.text, b...)
	t.text = t.text[max(0, len(t.text)-maxStderrBytes):]
	return len(b), nil
}
