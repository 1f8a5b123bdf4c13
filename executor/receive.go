package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Receive puts a shipment into its source's buffer, together with how far the lagoon has come, so that none is taken twice.
// It registers the source if the lake has none of that name.
func (p lakeView) Receive(ctx context.Context, who policy.Principal, s contract.Shipment) error {
	input := policy.Input{Action: "act_as_lagoon", Principal: who, Object: s.Lagoon.Name + " " + s.Table}
	if err := p.guard.Start(ctx, input); err != nil {
		return err
	}
	if err := p.receive(ctx, input, s); err != nil {
		return p.guard.Fail(ctx, input, err)
	}
	return nil
}

func (p lakeView) receive(ctx context.Context, input policy.Input, s contract.Shipment) error {
	who := input.Principal
	to, err := p.destinationOf(ctx, s.Table)
	if err == nil && p.definition.Sources[to.source] == nil {
		if to.source == definition.ForwardedAs(s.Table) {
			err = p.registerShipped(ctx, who, s)
		}
		if err == nil {
			p.Project, err = p.Reload(ctx)
		}
		if err == nil {
			to, err = p.destinationOf(ctx, s.Table)
		}
	}
	if err != nil {
		return err
	}
	source := p.definition.Sources[to.source]
	if err := p.checkShipment(s, source); err != nil {
		return err
	}
	lines, err := to.messages(s)
	if err != nil {
		return err
	}
	p.sending.Lock()
	defer p.sending.Unlock()
	for {
		if err := p.bufferShipment(ctx, input, s, source, lines); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
}

func (p *Project) bufferShipment(
	ctx context.Context,
	input policy.Input,
	s contract.Shipment,
	source *definition.Source,
	lines [][]byte,
) error {
	who := input.Principal
	known, revision, err := p.readLagoon(ctx, who, s.Lagoon)
	if err != nil {
		return err
	}
	if known.Received[s.Table] != s.After || s.UpTo <= s.After {
		return fault.New(
			fault.Conflict,
			"the lake has %s up to its version %d; ship what follows that",
			s.Table,
			known.Received[s.Table],
		)
	}
	change, _, err := p.buffer(source.Name).Append(ctx, lines, source.Stream.BufferBytes)
	if err != nil {
		return err
	}
	if known.Lineage[s.Table], err = p.recordLineage(
		ctx,
		who,
		s,
		source.Name,
		known.Lineage[s.Table],
		&change,
	); err != nil {
		return err
	}
	known.Received[s.Table] = s.UpTo
	change.Expect(knownLagoonKey(s.Lagoon, who), revision)
	change.PutJSON(knownLagoonKey(s.Lagoon, who), known)
	return p.guard.Finish(ctx, input, change)
}

// checkShipment refuses rows whose labels the lake's source would lose.
func (p *Project) checkShipment(s contract.Shipment, source *definition.Source) error {
	if source == nil || source.Stream == nil || !source.Stream.HTTP {
		return fault.New(
			fault.Conflict,
			"the lake's source %s takes no messages; give it `http: true`, or the lagoon's table another name",
			definition.ForwardedAs(s.Table),
		)
	}
	if s.Protected && slices.ContainsFunc(p.definition.Steps(), func(step *definition.Step) bool {
		return step.From == source.Name && step.Area != catalog.Protected && !step.Guarded
	}) {
		return fault.New(
			fault.Conflict,
			"%s is protected in the lagoon; give the lake's steps from %s `area: protected`",
			s.Table,
			source.Name,
		)
	}
	for _, c := range s.Columns {
		class, subject := cmp.Or(source.Rest, catalog.Unclassified), ""
		if i := slices.IndexFunc(
			source.Columns,
			func(own definition.SourceColumn) bool { return strings.EqualFold(own.Name, c.Name) },
		); i >= 0 {
			class, subject = cmp.Or(source.Columns[i].Class, class), source.Columns[i].Subject
		}
		if c.Class.Restricted() && class != c.Class && class != catalog.Identifier && class != catalog.Unclassified ||
			c.Subject != "" && subject != c.Subject {
			return fault.New(
				fault.Conflict,
				"in the lagoon, %s is %s; declare it so in the lake's source %s",
				c.Name,
				strings.TrimSuffix(string(c.Class)+", of the subject "+c.Subject, ", of the subject "),
				source.Name,
			)
		}
	}
	return nil
}
