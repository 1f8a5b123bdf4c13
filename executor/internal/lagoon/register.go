package lagoon

import (
	"context"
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

// declaration is the long form of a column's entry in a registration.
type declaration = map[string]any

// registerShipped registers a source for a table that the lake has none for. If the table is registered in its lagoon,
// and its names are free here, it is registered the same way. Otherwise the source gets the table's name.
func (c *Centre) registerShipped(ctx context.Context, who policy.Principal, s contract.Shipment) error {
	if s.Registration != nil && !c.hasSourceNamed(s.Registration.SourceName) {
		g := registrationAsInLagoon(s)
		if slices.Contains(c.Registry.TablesOf(g), s.Table) {
			err := c.Registry.RegisterFromLagoon(ctx, who, g, s.Lagoon.Name)
			if kind := fault.KindOf(err); kind != fault.Conflict && kind != fault.Invalid {
				return err
			}
		}
	}
	_, err := c.Registry.Register(ctx, who, registrationOfTable(s))
	return err
}

func (c *Centre) hasSourceNamed(name string) bool {
	for own := range c.Definition.Sources {
		if strings.EqualFold(own, name) {
			return true
		}
	}
	return false
}

// registrationAsInLagoon returns a shipment's registration, with the labels and types that its columns have there.
func registrationAsInLagoon(s contract.Shipment) contract.Registration {
	g := *s.Registration
	g.Columns = map[string]any{}
	for name, given := range s.Registration.Columns {
		g.Columns[name] = given
		if long, isLong := given.(declaration); isLong {
			g.Columns[name] = withoutLocalSettings(long)
		}
	}
	for _, shipped := range s.Columns {
		name := shipped.Name
		for _, spelling := range slices.Sorted(maps.Keys(g.Columns)) {
			if strings.EqualFold(spelling, name) {
				name = spelling
			}
		}
		column, isLong := g.Columns[name].(declaration)
		if !isLong {
			column = declaration{}
		}
		maps.Copy(column, declare(shipped))
		g.Columns[name] = column
	}
	if s.Protected {
		delete(g.Columns, "*") // a field that comes later may be restricted in the lagoon
	}
	return g
}

// withoutLocalSettings leaves out of a column's declaration what holds only in the lagoon: references to its other
// sources, and a date format that would misread the ISO dates in a shipment.
func withoutLocalSettings(column declaration) declaration {
	column = maps.Clone(column)
	delete(column, "references")
	format, _ := column["date_format"].(string)
	checked, err := dialect.Checked(dialect.Dialect{DateFormat: format})
	if err == nil && dialect.ContradictsISO(checked.DateFormat) {
		delete(column, "date_format")
	}
	return column
}

func declare(c contract.ShippedColumn) declaration {
	column := declaration{"class": string(c.Class), "type": c.Type}
	if c.Subject != "" {
		column["subject"] = c.Subject
	}
	return column
}

// registrationOfTable describes a shipped table that is not registered in its lagoon.
func registrationOfTable(s contract.Shipment) contract.Registration {
	table := contract.RegisteredTable{TableName: definition.ForwardedAs(s.Table)}
	columns := map[string]any{}
	for _, c := range s.Columns {
		table.Columns = append(table.Columns, c.Name)
		columns[c.Name] = declare(c)
	}
	if !s.Protected {
		columns["*"] = string(catalog.Public)
	}
	return contract.Registration{
		SourceName: table.TableName,
		DataType:   "relational",
		Tables:     []contract.RegisteredTable{table},
		Columns:    columns,
	}
}
