package worker

import (
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
)

// A server and its worker exchange these messages as gobs. Both are one program, so the format needs no version.
// The server sends a request, and the worker answers with any number of replies with rows, and then a last one.

type operation int

const (
	parse operation = iota
	parseWithParameters
	parseScratch
	analyse
	typeParameters
	runJob
	describeScratch
	runScratch
	// interrupt asks to end the request before it, if that is still running. It gets no reply of its own.
	interrupt
)

// request has the fields that its operation needs.
type request struct {
	Operation operation
	SQL       string
	Binding   engine.Binding
	Job       engine.Job
	Setup     string
	// Files is how many descriptors come with the job, over a socket of their own.
	Files int
}

// answer has the field that the request's operation gives.
type answer struct {
	Statement      engine.Statement
	Bound          engine.Bound
	ParameterTypes []string
}

type reply struct {
	Rows    []byte
	IsLast  bool
	Answer  answer
	Failure *failure
}

// maxMessageBytes cuts an error short, since SQL can make one of any length.
const maxMessageBytes = 8 << 10

// failure is an error on its way to the server.
type failure struct {
	Kind    fault.Kind
	Message string
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	message := err.Error()
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "…"
	}
	return &failure{Kind: fault.KindOf(err), Message: message}
}

func (f *failure) err() error {
	if f == nil {
		return nil
	}
	return fault.New(f.Kind, "%s", f.Message)
}
