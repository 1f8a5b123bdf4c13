package lagoon

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/classes"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Receive puts a shipment into its source's buffer. If the lake has no source for it, it registers one.
func (c *Centre) Receive(ctx context.Context, who policy.Principal, s contract.Shipment) error {
	input := policy.Input{Action: "act_as_lagoon", Principal: who, Object: s.Lagoon.Name + " " + s.Table}
	if err := c.Guard.Start(ctx, input); err != nil {
		return err
	}
	withSource, err := c.withSourceFor(ctx, who, s)
	if err == nil {
		err = withSource.receive(ctx, input, s)
	}
	if err != nil {
		return c.Guard.Fail(ctx, input, err)
	}
	return nil
}

// withSourceFor returns a centre whose definition has the source that takes a shipment.
func (c *Centre) withSourceFor(ctx context.Context, who policy.Principal, s contract.Shipment) (*Centre, error) {
	to, err := c.destinationOf(ctx, s.Table)
	if err != nil || c.Definition.Sources[to.source] != nil {
		return c, err
	}
	// A source of another name has been registered already, though this version of the project lacks it.
	if to.source == definition.ForwardedAs(s.Table) {
		if err := c.registerShipped(ctx, who, s); err != nil {
			return nil, err
		}
	}
	return c.Reload(ctx)
}

func (c *Centre) receive(ctx context.Context, input policy.Input, s contract.Shipment) error {
	to, err := c.destinationOf(ctx, s.Table)
	if err != nil {
		return err
	}
	source := c.Definition.Sources[to.source]
	if source == nil || source.Stream == nil || !source.Stream.HTTP {
		return fault.New(fault.Conflict, "the lake's source %s takes no messages; "+
			"give it `http: true`, or the lagoon's table another name", definition.ForwardedAs(s.Table))
	}
	withLabels := input
	withLabels.Shipment = c.describeShipment(s, source)
	if err := c.Guard.Precheck(ctx, withLabels, "shipment", fault.Conflict); err != nil {
		return err
	}
	messages, err := to.messagesOf(s)
	if err != nil {
		return err
	}
	return c.Lake.WriteBuffer(func() error { return c.addToBuffer(ctx, input, s, source, messages) })
}

// describeShipment puts a shipment's labels beside those that the lake's source would give its rows, for the gate.
func (c *Centre) describeShipment(s contract.Shipment, source *definition.Source) *policy.Shipment {
	described := &policy.Shipment{Table: s.Table, Protected: s.Protected, Source: source.Name}
	for _, loader := range c.Definition.Steps() {
		// A guarded step is protected whenever its source is.
		if loader.From == source.Name && loader.Area != catalog.Protected && !loader.Guarded {
			described.OpenTargets = append(described.OpenTargets, loader.To)
		}
	}
	for _, column := range s.Columns {
		declared := classes.Declared(source, column.Name)
		described.Columns = append(described.Columns, policy.ShippedColumn{
			Name:            column.Name,
			Class:           column.Class,
			Subject:         column.Subject,
			DeclaredClass:   cmp.Or(declared.Class, source.Rest, catalog.Unclassified),
			DeclaredSubject: declared.Subject,
		})
	}
	return described
}

// addToBuffer commits the messages together with how far the lagoon has come.
func (c *Centre) addToBuffer(
	ctx context.Context, input policy.Input, s contract.Shipment, source *definition.Source, messages [][]byte,
) error {
	known, err := c.readLagoon(ctx, input.Principal, s.Lagoon)
	if err != nil {
		return err
	}
	if received := known.Received[s.Table]; received != s.After || s.UpTo <= s.After {
		return fault.New(
			fault.Conflict,
			"the lake has %s up to its version %d; ship what follows that",
			s.Table,
			received,
		)
	}
	change, _, err := c.Lake.Buffer(source.Name).Append(ctx, messages, source.Stream.BufferBytes)
	if err != nil {
		return err
	}
	recorded, err := c.recordLineage(ctx, input.Principal, s, source.Name, known.Lineage[s.Table], &change)
	if err != nil {
		return err
	}
	known.Lineage[s.Table] = recorded
	known.Received[s.Table] = s.UpTo
	known.put(&change)
	return c.Guard.Finish(ctx, input, change)
}

// destination is the lake's source that takes a lagoon's table.
type destination struct {
	source string
	// labelField is set if the source has several tables. Each message must name its own in that field.
	labelField string
}

// destinationOf returns the source that has the table's name, or else the one that is registered for such a table.
func (c *Centre) destinationOf(ctx context.Context, table string) (destination, error) {
	name := definition.ForwardedAs(table)
	registered, err := c.Registry.ListUnchecked(ctx)
	if err != nil {
		return destination{}, err
	}
	hasNamesake := c.Definition.Sources[name] != nil
	for _, candidate := range registered {
		g := candidate.Registration
		if !slices.Contains(candidate.Tables, "raw."+name) || hasNamesake && g.SourceName != name {
			continue
		}
		if len(candidate.Tables) > 1 {
			return destination{source: g.SourceName, labelField: g.DataLabelField}, nil
		}
		return destination{source: g.SourceName}, nil
	}
	return destination{source: name}, nil
}

// messagesOf returns a shipment's rows as the source's messages, each on one line.
func (d destination) messagesOf(s contract.Shipment) ([][]byte, error) {
	messages := make([][]byte, len(s.Rows))
	for i, row := range s.Rows {
		message, err := json.Marshal(d.withLabel(row, s.Table))
		if err != nil {
			return nil, fault.Invalidf("row %d of the shipment is not JSON", i+1)
		}
		messages[i] = message
	}
	return messages, nil
}

// withLabel adds the name of its table to a row, if the source needs that and the row lacks it.
func (d destination) withLabel(row json.RawMessage, table string) any {
	if d.labelField == "" {
		return row
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(row, &fields); err != nil || fields == nil || fields[d.labelField] != nil {
		return row
	}
	fields[d.labelField], _ = json.Marshal(definition.ForwardedAs(table)) // strings always encode
	return fields
}
