package executor

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// destination is the source of the lake's that takes a lagoon's table.
type destination struct {
	source string
	// labelField is set if the source has several tables. Each message must name its own in that field.
	labelField string
}

// destinationOf returns the source that has the table's name, or else the one that is registered for such a table.
func (p *Project) destinationOf(ctx context.Context, table string) (destination, error) {
	name := definition.ForwardedAs(table)
	registry, err := p.registry(ctx)
	for _, r := range registry {
		source := r.Registration.SourceName
		if !slices.Contains(r.Tables, "raw."+name) || p.definition.Sources[name] != nil && source != name {
			continue
		}
		if len(r.Tables) > 1 {
			return destination{source, r.Registration.DataLabelField}, err
		}
		return destination{source: source}, err
	}
	return destination{source: name}, err
}

// messages returns a shipment's rows as the source's messages, each on one line.
func (d destination) messages(s contract.Shipment) ([][]byte, error) {
	lines := make([][]byte, len(s.Rows))
	for i, row := range s.Rows {
		var message any = row
		var fields map[string]json.RawMessage
		if d.labelField != "" && json.Unmarshal(row, &fields) == nil && fields != nil && fields[d.labelField] == nil {
			fields[d.labelField], _ = json.Marshal(definition.ForwardedAs(s.Table)) // strings always encode
			message = fields
		}
		var err error
		if lines[i], err = json.Marshal(message); err != nil {
			return nil, fault.Invalidf("row %d of the shipment is not JSON", i+1)
		}
	}
	return lines, nil
}

// registerShipped registers a source for a table that the lake has none for: as in the lagoon, if it is registered there
// and its names are free here, and otherwise under the table's name.
func (p lakeView) registerShipped(ctx context.Context, who policy.Principal, s contract.Shipment) error {
	if s.Registration != nil && !p.hasSourceLike(s.Registration.SourceName) {
		g := asInLagoon(s)
		if tables, _, _ := registration(g).tables(); slices.Contains(tables, s.Table) {
			// The source gets no topic. The lagoon may share the lake's brokers, and its messages would be loaded twice.
			_, err := p.register(ctx, who, contract.Registered{Registration: g, Lagoon: s.Lagoon.Name})
			if kind := fault.KindOf(err); kind != fault.Conflict && kind != fault.Invalid {
				return err
			}
		}
	}
	_, err := p.Register(ctx, who, registrationFor(s))
	return err
}

func (p *Project) hasSourceLike(name string) bool {
	return slices.ContainsFunc(
		slices.Collect(maps.Keys(p.definition.Sources)),
		func(own string) bool { return strings.EqualFold(own, name) },
	)
}

// asInLagoon returns a shipment's registration, with the labels and types that its columns have in the lagoon.
func asInLagoon(s contract.Shipment) contract.Registration {
	g := *s.Registration
	g.Columns = yamlMap{}
	for name, given := range s.Registration.Columns {
		g.Columns[name] = given
		if column, detailed := given.(yamlMap); detailed {
			g.Columns[name] = forShippedRows(column)
		}
	}
	for name, shipped := range declaredAsShipped(s) {
		for _, spelling := range slices.Sorted(maps.Keys(g.Columns)) {
			if strings.EqualFold(spelling, name) {
				name = spelling
			}
		}
		column, detailed := g.Columns[name].(yamlMap)
		if !detailed {
			column = yamlMap{}
		}
		maps.Copy(column, shipped)
		g.Columns[name] = column
	}
	// A field that comes later may be restricted in the lagoon.
	if s.Protected {
		delete(g.Columns, "*")
	}
	return g
}

// forShippedRows leaves out of a column's declaration what holds only in the lagoon.
func forShippedRows(column yamlMap) yamlMap {
	column = maps.Clone(column)
	delete(column, "references")
	format, _ := column["date_format"].(string)
	if checked, err := dialect.Checked(
		dialect.Dialect{DateFormat: format},
	); err == nil &&
		dialect.ContradictsISO(checked.DateFormat) {
		delete(column, "date_format")
	}
	return column
}

func declaredAsShipped(s contract.Shipment) map[string]yamlMap {
	columns := map[string]yamlMap{}
	for _, c := range s.Columns {
		columns[c.Name] = yamlMap{"class": string(c.Class), "type": c.Type}
		if c.Subject != "" {
			columns[c.Name]["subject"] = c.Subject
		}
	}
	return columns
}

// registrationFor describes a table that is not registered in its lagoon.
func registrationFor(s contract.Shipment) contract.Registration {
	table := contract.RegisteredTable{TableName: definition.ForwardedAs(s.Table)}
	g := contract.Registration{SourceName: table.TableName, DataType: "relational", Columns: yamlMap{}}
	declared := declaredAsShipped(s)
	for _, c := range s.Columns {
		table.Columns = append(table.Columns, c.Name)
		g.Columns[c.Name] = declared[c.Name]
	}
	g.Tables = []contract.RegisteredTable{table}
	if !s.Protected {
		g.Columns["*"] = string(catalog.Public)
	}
	return g
}

// registrationOf returns the registration that has a lagoon forward a table, if there is one.
func (p *Project) registrationOf(ctx context.Context, table string) (*contract.Registration, error) {
	registry, err := p.registry(ctx)
	for _, r := range registry {
		if r.Registration.SaveToDataLake && slices.Contains(r.Tables, table) {
			return &r.Registration, err
		}
	}
	return nil, err
}
