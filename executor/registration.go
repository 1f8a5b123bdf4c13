package executor

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

type yamlMap = map[string]any

// registration is one as the definition sees it.
type registration contract.Registration

func (g registration) pipeline() string { return "registry " + strings.ToLower(g.SourceName) }

// tables returns the names of its tables, and the types of the fields that it names.
func (g registration) tables() (names []string, types map[string]string, err error) {
	types = map[string]string{}
	series, relational, other := g.TimeSeries != nil, len(g.Tables) > 0, g.OtherStructure != nil
	switch {
	case g.DataType == "timeSeries" && series && !relational && !other:
		names, types[g.TimeSeries.ValueField], types[g.TimeSeries.TimestampField] = []string{
			g.TimeSeries.MeasurementName,
		}, "double", "timestamptz"
	case g.DataType == "relational" && relational && !series && !other:
		for _, t := range g.Tables {
			names = append(names, t.TableName)
			for _, name := range t.Columns {
				types[name] = "string"
			}
		}
	case strings.HasSuffix(g.DataType, "structured") && other && !series && !relational:
		names, types[g.OtherStructure.IDField] = []string{g.OtherStructure.CollectionName}, "string"
	default:
		return nil, nil, fault.Invalidf(
			"give the one structure that fits the dataType: timeSeries for timeSeries, tables for relational, and otherwise otherStructure",
		)
	}
	if len(names) > 1 {
		if g.DataLabelField == "" {
			return nil, nil, fault.Invalidf(
				"with several tables, give the dataLabelField in which each message names its table",
			)
		}
		types[g.DataLabelField] = "string"
	}
	for i, name := range names {
		names[i] = "raw." + strings.ToLower(name)
	}
	return names, types, nil
}

// check refuses what a definition would accept, and then load otherwise than was meant.
func (g registration) check(names []string, types map[string]string) error {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return fault.Invalidf("the table %s is listed twice (case is ignored); give each table once", name)
		}
	}
	if s := g.TimeSeries; s != nil && strings.EqualFold(s.ValueField, s.TimestampField) {
		return fault.Invalidf("valueField and timestampField are both %q; name two fields", s.ValueField)
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(types)), g.Metadata) {
		if _, reserved := (catalog.Relation{Columns: everyMessage}).Column(name); reserved {
			return fault.Invalidf("%s is a column that Sluice fills itself; give the field another name", name)
		} else if name == "" {
			return fault.Invalidf("a field under columns or metadata has no name; give it one, or leave it out")
		}
	}
	return nil
}

// document returns what the registration stands for, as an included file would say it.
func (g registration) document(topic string) (definition.Document, error) {
	names, types, err := g.tables()
	if err != nil {
		return definition.Document{}, err
	}
	columns, area := yamlMap{}, catalog.Open
	for name, given := range g.Columns {
		column, detailed := given.(yamlMap)
		if column = maps.Clone(column); !detailed {
			column = yamlMap{"class": given}
		}
		if columns[name] = column; column["class"] != nil && column["class"] != "public" ||
			column["references"] != nil {
			area = catalog.Protected
		}
	}
	if columns["*"] == nil {
		area = catalog.Protected
	}
	for name, fallback := range types {
		column := yamlMap{"type": fallback}
		given, _ := columns[name].(yamlMap)
		maps.Copy(column, given)
		columns[name] = column
	}
	source := yamlMap{
		"http":       true,
		"discover":   true,
		"columns":    columns,
		"describing": append([]string{}, g.Metadata...),
	}
	if topic != "" {
		source["topic"] = topic
	}
	first := names[0]
	if len(names) > 1 {
		first = "raw." + strings.ToLower(strings.ReplaceAll(g.SourceName, "-", "_")) + "_messages"
	}
	steps, tables := []yamlMap{
		{"from": g.SourceName, "to": first, "area": area},
	}, yamlMap{
		first: yamlMap{"schema": "evolve"},
	}
	for i := 0; i < len(names) && len(names) > 1; i++ {
		own := nameList(slices.Concat(g.Tables[i].Columns, []string{"_metadata", "_partition", "_offset", "_received"}))
		sql := fmt.Sprintf(
			"SELECT %s FROM %s WHERE lower(%s) = %s",
			strings.Join(own, ", "),
			sqltext.Table(first),
			sqltext.Name(g.DataLabelField),
			sqltext.String(names[i][len("raw."):]),
		)
		steps, tables[names[i]] = append(
			steps,
			yamlMap{"sql": sql, "stream": true, "to": names[i], "area": area},
		), yamlMap{
			"schema": "evolve",
		}
	}
	text, err := json.Marshal(
		yamlMap{
			"sources":   yamlMap{g.SourceName: source},
			"tables":    tables,
			"pipelines": yamlMap{g.pipeline(): yamlMap{"steps": steps}},
		},
	)
	return definition.Document{Name: "the registration of " + g.SourceName, Text: text}, err
}

// notes says what the registration's fields do not do, though their names may suggest it, and how to get that.
func (g registration) notes(inLagoon bool) (notes []string) {
	tables, _, _ := g.tables() // checked with the registration
	if other := g.OtherStructure; other != nil {
		notes = append(
			notes,
			fmt.Sprintf("idField only names a column, so a message that is sent twice makes two rows; "+
				"for one row for each id, add a step such as {sql: %q, stream: true, key: [%q], order_by: _offset, to: harmonized.%s, area: protected}",
				"FROM "+tables[0], other.IDField, strings.ToLower(other.CollectionName)),
		)
	}
	if !g.hasSubject() {
		const fix = `; to erase a person by a field, add "columns": {%q: {"class": "identifier", "subject": "KIND"}}`
		if g.DataLabelField != "" && len(tables) == 1 {
			notes = append(
				notes,
				fmt.Sprintf(
					"dataLabelField does not say whose a message is, so an erasure does not go by it"+fix,
					g.DataLabelField,
				),
			)
		} else {
			notes = append(
				notes,
				fmt.Sprintf("no field says whose a message is, so an erasure finds none by its key"+fix, "FIELD"),
			)
		}
	}
	if g.SaveToDataLake && !inLagoon {
		notes = append(
			notes,
			"saveToDataLake forwards nothing here; only a project with a `lagoon` in its sluice.yaml has a lake to forward to",
		)
	}
	return notes
}

func (g registration) hasSubject() bool {
	for _, given := range g.Columns {
		if column, _ := given.(yamlMap); column["subject"] != nil || column["references"] != nil {
			return true
		}
	}
	return false
}
