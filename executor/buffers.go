package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Send puts messages into a source's buffer. It takes all of them or none.
func (p lakeView) Send(ctx context.Context, who policy.Principal, name string, text []byte) (contract.Receipt, error) {
	lines := stream.Split(text)
	receipt := contract.Receipt{Accepted: len(lines)}
	p.sending.Lock()
	defer p.sending.Unlock()
	for {
		err := p.service.Apply(
			ctx,
			policy.Input{Action: "send_events", Principal: who, Object: "source." + strings.ToLower(name)},
			func(change *catalog.Change) (err error) {
				source := p.definition.Sources[name]
				if source == nil || source.Stream == nil || !source.Stream.HTTP {
					return fault.New(
						fault.NotFound,
						"no source %q takes messages; declare it with `http: true`, or register it",
						name,
					)
				}
				*change, receipt.FirstOffset, err = p.buffer(name).Append(ctx, lines, source.Stream.BufferBytes)
				return err
			},
		)
		if !errors.Is(err, catalog.ErrConflict) {
			return receipt, err
		}
	}
}

// trimBuffer deletes the messages that all steps of the project's files have committed.
func (p *Project) trimBuffer(ctx context.Context, source *definition.Source) error {
	done := int64(-1)
	for _, step := range p.definition.Steps() {
		if step.From != source.Name || step.Main() != step.To {
			continue
		}
		current, err := p.readTables(ctx, step.To)
		if err != nil {
			return err
		}
		own, _ := current[0].as(p.newTask(ctx, nil, step).writer(), step.Shared)
		if offset := own.memory.offsets(source)[stream.BufferPartition]; done < 0 || offset < done {
			done = offset
		}
	}
	return p.buffer(source.Name).Trim(ctx, done)
}

// purgeBuffers takes the person's messages out of those that still wait to be loaded.
func (e *erasing) purgeBuffers(ctx context.Context) error {
	key, err := e.erasureKey(ctx)
	if err != nil {
		return err
	}
	for _, source := range e.definition.Sources {
		if source.Stream == nil || !source.Stream.HTTP ||
			cmp.Or(source.OnErase.Action, definition.Delete) != definition.Delete {
			continue // the load redacts or retains them
		}
		declared := catalog.Relation{Name: sourceID(source), Columns: fieldsOf(source, nil)}
		labelSource(&declared, source, nil, true)
		for i := range declared.Columns {
			declared.Columns[i].Person = max(declared.Columns[i].Person, 1)
		}
		for _, h := range erasure.Handles(declared) {
			if !erasure.IsKey(h.Column) || h.Mentioned {
				continue
			}
			reading := stream.Reading{Describing: source.Stream.Describing}
			field := reading.FieldIn(h.Name)
			hasOwner := func(message []byte) bool {
				return slices.ContainsFunc(
					h.Owners,
					func(owner catalog.Column) bool { return reading.FieldIn(owner.Name)(message) != "" },
				)
			}
			theirs := func(message []byte) bool {
				return slices.Contains(e.found[h.Domain], erasure.Digest(key, h.Domain+"\n"+field(message))) &&
					!hasOwner(message)
			}
			if err := e.buffer(
				source.Name,
			).Remove(
				ctx,
				theirs,
				func(change catalog.Change) error { return e.record(ctx, change) },
			); err != nil {
				return err
			}
		}
	}
	return nil
}
