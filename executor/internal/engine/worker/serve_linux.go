package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sluice-data/sluice/executor/internal/engine"
)

// A worker is started with its memory limit in this variable, and with two sockets after the standard streams.
const (
	limitVariable = "SLUICE_QUERY_WORKER"
	messageSocket = 3
	fileSocket    = 4
)

// Main returns at once, unless this process was started as a worker. It then serves its server, and exits with it.
func Main() {
	memoryLimit, err := strconv.ParseInt(os.Getenv(limitVariable), 10, 64)
	if err != nil {
		return
	}
	// The error is not printed, since it may quote a value. The server learns of it when the socket closes.
	_ = serve(memoryLimit)
	os.Exit(1)
}

func serve(memoryLimit int64) (err error) {
	// A core dump would put unsealed rows on the disk.
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return err
	}
	// If the machine runs out of memory, it should end a worker rather than the server. Some sandboxes refuse this.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	ctx := context.Background()
	h := &handler{}
	if h.answerer, err = engine.NewAnswerer(ctx, memoryLimit); err != nil {
		return err
	}
	if err := h.startPlanner(ctx); err != nil {
		return err
	}
	// Without this, each read would occupy a thread.
	if err := unix.SetNonblock(messageSocket, true); err != nil {
		return err
	}
	socket := os.NewFile(messageSocket, "server")
	replies := gob.NewEncoder(socket)
	requests := make(chan interruptible)
	go receive(socket, requests)
	for r := range requests {
		if err := r.carryOut(h, replies); err != nil {
			return err
		}
	}
	return nil
}

// interruptible is a request with a context that ends if the server interrupts it.
type interruptible struct {
	request
	ctx context.Context
}

// receive passes on the server's requests. When the server is gone it ends the process, whatever that is computing.
func receive(socket io.Reader, requests chan<- interruptible) {
	messages := gob.NewDecoder(socket)
	cancelLatest := func() {}
	for {
		var next interruptible
		if messages.Decode(&next.request) != nil {
			os.Exit(0)
		}
		cancelLatest()
		if next.Operation == interrupt {
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		next.ctx = ctx
		cancelLatest = cancel
		requests <- next
	}
}

// carryOut answers a request. It returns an error only if the worker cannot go on.
func (r interruptible) carryOut(h *handler, replies *gob.Encoder) error {
	if r.Operation == runJob {
		files, err := receiveFiles(fileSocket, r.Files)
		if err != nil {
			return err
		}
		if r.Job.Inputs == nil {
			return errors.New("a job has no inputs")
		}
		r.Job.Inputs.Adopt(files)
		defer r.Job.Inputs.Close() //nolint:errcheck // they are only read
	}
	a, err := h.call(r.ctx, r.request, func(rows io.Reader) error {
		_, err := io.Copy(rowWriter{replies}, rows)
		return err
	})
	return replies.Encode(reply{IsLast: true, Answer: a, Failure: failureOf(err)})
}

type rowWriter struct{ replies *gob.Encoder }

func (w rowWriter) Write(rows []byte) (int, error) {
	return len(rows), w.replies.Encode(reply{Rows: rows})
}
