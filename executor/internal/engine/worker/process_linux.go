package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
)

const (
	// interruptGrace is how long a worker gets to end a request by itself, which saves starting another worker.
	interruptGrace = 250 * time.Millisecond
	memoryInterval = 10 * time.Millisecond
)

// inheritedVariables are all of the server's environment that a worker gets. The rest may hold secrets.
var inheritedVariables = []string{"GOMAXPROCS", "LD_LIBRARY_PATH"}

// process is the server's handle on a worker.
type process struct {
	command         *exec.Cmd
	messages, files *net.UnixConn
	requests        *gob.Encoder
	replies         replyDecoder
	memoryLimit     int64
	// isGone is set once the worker has ended, or has been told to.
	isGone atomic.Bool
	exited chan struct{}
}

func startProcess(memoryLimit int64) (_ *process, err error) {
	p := &process{memoryLimit: memoryLimit, exited: make(chan struct{})}
	var messages, files *os.File
	if p.messages, messages, err = socketPair(); err != nil {
		return nil, err
	}
	defer messages.Close() //nolint:errcheck // the worker has its own copy
	if p.files, files, err = socketPair(); err != nil {
		return nil, errors.Join(err, p.messages.Close())
	}
	defer files.Close() //nolint:errcheck // the worker has its own copy

	p.command = &exec.Cmd{
		// This path leads to the running program, even if an upgrade has replaced its file.
		Path:       "/proc/self/exe",
		Args:       []string{os.Args[0], "(query worker)"},
		Env:        []string{fmt.Sprint(limitVariable, "=", memoryLimit)},
		ExtraFiles: []*os.File{messages, files},
		// In a group of its own, a worker misses the Ctrl-C after which its server lets queries finish.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	for _, name := range inheritedVariables {
		if value, isSet := os.LookupEnv(name); isSet {
			p.command.Env = append(p.command.Env, name+"="+value)
		}
	}
	if err := p.command.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting a worker for queries: %w", err), p.closeSockets())
	}
	p.requests = gob.NewEncoder(p.messages)
	p.replies = newReplyDecoder(p.messages)
	go func() {
		_ = p.command.Wait() // a call that is under way reports the end
		p.isGone.Store(true)
		close(p.exited)
	}()
	return p, nil
}

func (p *process) closeSockets() error { return errors.Join(p.messages.Close(), p.files.Close()) }

func (p *process) kill() {
	p.isGone.Store(true)
	_ = p.command.Process.Kill() // it may have ended already
}

// stop kills the worker, and waits until its memory is free.
func (p *process) stop() {
	p.kill()
	_ = p.closeSockets() // nothing is left to send
	<-p.exited
}

// isFit reports whether the worker can take another query. One that has kept much memory cannot.
func (p *process) isFit() bool { return !p.isGone.Load() && p.memoryInUse() <= p.overhead() }

// overhead is the memory that a worker may take beyond a query's limit: for the program, and for what it has freed
// but not yet given back to the system.
func (p *process) overhead() int64 { return 128<<20 + p.memoryLimit/8 }

// memoryInUse returns the bytes that the worker has in memory, without those of files.
func (p *process) memoryInUse() int64 {
	var size, resident, shared int64
	if statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.command.Process.Pid)); err == nil {
		_, _ = fmt.Sscan(string(statm), &size, &resident, &shared) // a worker that has ended takes none
	}
	return (resident - shared) * int64(os.Getpagesize())
}

var errWorkerEnded = fault.New(fault.Limit, "the engine ended in the middle of this query, "+
	"as it does when the machine runs out of memory; try again, or ask for less")

func (p *process) call(ctx context.Context, r request, consume func(io.Reader) error) (answer, error) {
	if err := ctx.Err(); err != nil {
		return answer{}, err
	}
	if err := p.send(r); err != nil {
		p.kill()
		return answer{}, errors.Join(errWorkerEnded, err)
	}
	wanted, giveUp := context.WithCancel(ctx)
	defer giveUp()
	finished := make(chan struct{})
	verdict := make(chan error, 1)
	go func() { verdict <- p.supervise(wanted, finished, r.Job) }()

	stream := &replyStream{replies: p.replies}
	var consumeErr error
	if consume != nil {
		consumeErr = consume(stream)
	}
	// A consumer that has failed at the end of the rows has only seen the worker's failure.
	isConsumersFault := consumeErr != nil && !stream.hasEnded
	if isConsumersFault {
		giveUp()
	}
	_, streamErr := io.Copy(io.Discard, stream)
	close(finished)
	memoryErr := <-verdict
	if streamErr != nil {
		p.kill()
	}
	switch {
	case ctx.Err() != nil:
		return answer{}, ctx.Err()
	case isConsumersFault:
		return answer{}, consumeErr
	case memoryErr != nil:
		return answer{}, memoryErr
	case streamErr != nil:
		return answer{}, errWorkerEnded
	case stream.last.Failure != nil:
		return answer{}, stream.last.Failure.err()
	}
	return stream.last.Answer, consumeErr
}

func (p *process) send(r request) error {
	var files []engine.Descriptor
	if r.Job.Inputs != nil {
		files = r.Job.Inputs.Files()
	}
	r.Files = len(files)
	if err := p.requests.Encode(r); err != nil {
		return err
	}
	return sendFiles(p.files, files)
}

// supervise watches a request until it is finished. It kills a worker that takes too much memory, and returns that as
// an error. When the request is no longer wanted, it interrupts the worker, and kills one that does not listen.
func (p *process) supervise(wanted context.Context, finished <-chan struct{}, job engine.Job) error {
	allowed := p.memoryLimit + p.overhead()
	if job.Inputs != nil {
		allowed -= job.Inputs.UnsealedBytes
	}
	checks := time.NewTicker(memoryInterval)
	defer checks.Stop()
	unwanted := wanted.Done()
	var graceIsOver <-chan time.Time
	for {
		select {
		case <-finished:
			return nil
		case <-checks.C:
			if p.memoryInUse() > allowed {
				p.kill()
				return engine.Options{MemoryLimit: p.memoryLimit}.OutOfMemory("this")
			}
		case <-unwanted:
			unwanted = nil
			graceIsOver = time.After(interruptGrace)
			_ = p.requests.Encode(request{Operation: interrupt}) // a worker that does not get it is killed
		case <-graceIsOver:
			p.kill()
			return nil
		}
	}
}
