// Package command runs a step's program, and exchanges tables with it over pipes.
package command

import (
	"bytes"
	"cmp"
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

const maxComplaintBytes = 4000

// Do runs the program, and returns each output as a Parquet file. The first input and output are the standard ones.
// SLUICE_INPUTS and SLUICE_OUTPUTS map every table to the path of its pipe.
func (c Call) Do(ctx context.Context) (map[string][]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.Run[0], c.Run[1:]...)
	cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr = c.Dir, time.Second, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	complaint := &tail{}
	if !c.Protected {
		cmd.Stderr = complaint
	}
	p := &pipes{cmd: cmd}
	defer p.close()
	var names []string
	for _, input := range c.Tables {
		names = append(names, input.Table)
	}
	writers, readers := p.open("SLUICE_INPUTS", names, true), p.open("SLUICE_OUTPUTS", c.Order, false)
	for _, name := range slices.Concat([]string{"PATH", "HOME", "LANG"}, c.Env) {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if p.err != nil {
		return nil, p.err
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
			defer w.Close() //nolint:errcheck // the program's exit tells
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
	failure := cmd.Wait()
	_ = cmd.Cancel() // its children would keep the pipes open
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if failure != nil && c.Protected {
		return nil, fmt.Errorf(
			"the command ended with %w (what it printed is withheld, since it may quote protected values); try it on open data",
			failure,
		)
	} else if failure != nil {
		return nil, fmt.Errorf("the command ended with %w:\n%s", failure, bytes.TrimSpace(complaint.text))
	}
	outputs := map[string][]byte{}
	for i, table := range c.Order {
		var err error
		if outputs[table], err = c.received(table, contents[i]); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// pipes stops at its first error.
type pipes struct {
	cmd          *exec.Cmd
	ours, theirs []*os.File
	err          error
}

// open returns our ends of a pipe for each table, and tells the program of its own.
func (p *pipes) open(variable string, tables []string, toProgram bool) (ends []*os.File) {
	paths := map[string]string{}
	for i, table := range tables {
		ours, theirs, err := os.Pipe()
		if p.err = cmp.Or(p.err, err); p.err != nil {
			return nil
		}
		if toProgram {
			ours, theirs = theirs, ours
		}
		ends, p.ours, p.theirs = append(ends, ours), append(p.ours, ours), append(p.theirs, theirs)
		switch {
		case i > 0:
			paths[table], p.cmd.ExtraFiles = fmt.Sprint(
				"/dev/fd/",
				3+len(p.cmd.ExtraFiles),
			), append(
				p.cmd.ExtraFiles,
				theirs,
			)
		case toProgram:
			paths[table], p.cmd.Stdin = "/dev/stdin", theirs
		default:
			paths[table], p.cmd.Stdout = "/dev/stdout", theirs
		}
	}
	encoded, _ := json.Marshal(paths) // strings always encode
	p.cmd.Env = append(p.cmd.Env, variable+"="+string(encoded))
	return ends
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
	t.text = t.text[max(0, len(t.text)-maxComplaintBytes):]
	return len(b), nil
}
