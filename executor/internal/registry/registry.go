// Package registry keeps the parts of a project that arrive over the API, and not in its files: stored pipelines, and
// registered sources with the messages that are sent to them. Nobody has reviewed these, so each is admitted only if
// its steps pass the gate as the principal who sends it.
package registry

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/runner"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Registry keeps them under one version of the project's rules.
type Registry struct {
	Lake       *lake.Lake
	Definition *definition.Project
	Guard      *access.Guard
	Runners    runner.Factory
	// Apply judges an action, and commits the change that build makes for it. A denial outranks build's error.
	Apply func(ctx context.Context, input policy.Input, build func(*catalog.Change) error) error
}

// Send puts messages into a source's buffer. It takes all of them or none.
func (r *Registry) Send(ctx context.Context, who policy.Principal, name string, text []byte) (contract.Receipt, error) {
	messages := stream.Split(text)
	receipt := contract.Receipt{Accepted: len(messages)}
	addToBuffer := func(change *catalog.Change) (err error) {
		source := r.Definition.Sources[name]
		if source == nil || source.Stream == nil || !source.Stream.HTTP {
			return fault.New(fault.NotFound,
				"no source %q takes messages; declare it with `http: true`, or register it", name)
		}
		*change, receipt.FirstOffset, err = r.Lake.Buffer(name).Append(ctx, messages, source.Stream.BufferBytes)
		return err
	}
	input := policy.Input{Action: "send_events", Principal: who, Object: lake.SourceID(name)}
	err := r.Lake.WriteBuffer(func() error { return r.Apply(ctx, input, addToBuffer) })
	return receipt, err
}

// runnerFor returns a runner for an extended definition, under the present policy.
func (r *Registry) runnerFor(extended *definition.Project) *runner.Runner {
	return r.Runners.Under(extended, r.Guard.Policy)
}
