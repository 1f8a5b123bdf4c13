package registry

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/classes"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// registration is a contract.Registration, with the methods that turn it into a part of the definition.
type registration contract.Registration

// object is a mapping in a definition's document.
type object = map[string]any

// tablePrefix is the zone of every registered source's tables.
const tablePrefix = "raw."

// pipeline names the pipeline that loads the source.
func (g registration) pipeline() string {
	return "registry " + strings.ToLower(g.SourceName)
}

// structure returns the names of the registration's tables, and the default types of the fields that it names.
func (g registration) structure() (tables []string, types map[string]string, err error) {
	types = map[string]string{}
	isSeries, isRelational, isOther := g.TimeSeries != nil, len(g.Tables) > 0, g.OtherStructure != nil
	switch {
	case g.DataType == "timeSeries" && isSeries && !isRelational && !isOther:
		tables = []string{g.TimeSeries.MeasurementName}
		types[g.TimeSeries.ValueField] = "double"
		types[g.TimeSeries.TimestampField] = "timestamptz"
	case g.DataType == "relational" && isRelational && !isSeries && !isOther:
		for _, table := range g.Tables {
			tables = append(tables, table.TableName)
			for _, column := range table.Columns {
				types[column] = "string"
			}
		}
	case strings.HasSuffix(g.DataType, "structured") && isOther && !isSeries && !isRelational:
		tables = []string{g.OtherStructure.CollectionName}
		types[g.OtherStructure.IDField] = "string"
	default:
		return nil, nil, fault.Invalidf("give the one structure that fits the dataType: " +
			"timeSeries for timeSeries, tables for relational, and otherwise otherStructure")
	}
	if len(tables) > 1 {
		if g.DataLabelField == "" {
			return nil, nil, fault.Invalidf(
				"with several tables, give the dataLabelField in which each message names its table")
		}
		types[g.DataLabelField] = "string"
	}
	for i, name := range tables {
		tables[i] = tablePrefix + strings.ToLower(name)
	}
	return tables, types, nil
}

// checkedTables returns the registration's tables. It refuses what a definition would accept, but then load in another
// way than was meant.
func (g registration) checkedTables() ([]string, error) {
	tables, types, err := g.structure()
	if err != nil {
		return nil, err
	}
	for i, name := range tables {
		if slices.Contains(tables[:i], name) {
			return nil, fault.Invalidf("the table %s is listed twice (case is ignored); give each table once", name)
		}
	}
	if series := g.TimeSeries; series != nil && strings.EqualFold(series.ValueField, series.TimestampField) {
		return nil, fault.Invalidf("valueField and timestampField are both %q; name two fields", series.ValueField)
	}
	for _, field := range slices.Concat(slices.Sorted(maps.Keys(types)), g.Metadata) {
		if classes.IsReserved(field) {
			return nil, fault.Invalidf("%s is a column that Sluice fills itself; give the field another name", field)
		}
		if field == "" {
			return nil, fault.Invalidf("a field under columns or metadata has no name; give it one, or leave it out")
		}
	}
	return tables, nil
}

// document returns what the registration stands for, as an included file would say it.
func (g registration) document(topic string) (definition.Document, error) {
	tables, types, err := g.structure()
	if err != nil {
		return definition.Document{}, err
	}
	source := object{
		"http":       true,
		"discover":   true,
		"columns":    g.columns(types),
		"describing": append([]string{}, g.Metadata...),
	}
	if topic != "" {
		source["topic"] = topic
	}
	steps := g.steps(tables)
	settings := object{}
	for _, s := range steps {
		settings[s["to"].(string)] = object{"schema": "evolve"}
		if g.needsProtection() { // otherwise the zone decides
			s["area"] = catalog.Protected
		}
	}
	text, err := json.Marshal(object{
		"sources":   object{g.SourceName: source},
		"tables":    settings,
		"pipelines": object{g.pipeline(): object{"steps": steps}},
	})
	return definition.Document{Name: "the registration of " + g.SourceName, Text: text}, err
}

// columns returns the source's columns in their long form. A field that the structure names gets its default type.
func (g registration) columns(types map[string]string) map[string]object {
	columns := map[string]object{}
	for name, given := range g.Columns {
		if long, isLong := given.(object); isLong {
			columns[name] = maps.Clone(long)
		} else {
			columns[name] = object{"class": given}
		}
	}
	for name, defaultType := range types {
		column := object{"type": defaultType}
		maps.Copy(column, columns[name])
		columns[name] = column
	}
	return columns
}

// needsProtection is false only if the registration says that all its fields are public, those yet to be discovered
// included.
func (g registration) needsProtection() bool {
	columns := g.columns(nil)
	if _, coversRest := columns["*"]; !coversRest {
		return true
	}
	for _, column := range columns {
		if column["class"] != nil && column["class"] != "public" || column["references"] != nil {
			return true
		}
	}
	return false
}

// steps returns the steps that load the source. With several tables, one step loads all messages into a table of their
// own, and a stream for each table picks its messages from there.
func (g registration) steps(tables []string) []object {
	if len(tables) == 1 {
		return []object{{"from": g.SourceName, "to": tables[0]}}
	}
	messages := tablePrefix + strings.ToLower(strings.ReplaceAll(g.SourceName, "-", "_")) + "_messages"
	steps := []object{{"from": g.SourceName, "to": messages}}
	for i, table := range tables {
		columns := slices.Concat(g.Tables[i].Columns, []string{"_metadata", "_partition", "_offset", "_received"})
		sql := fmt.Sprintf("SELECT %s FROM %s WHERE lower(%s) = %s",
			strings.Join(sqltext.Names(columns), ", "), sqltext.Table(messages),
			sqltext.Name(g.DataLabelField), sqltext.String(strings.TrimPrefix(table, tablePrefix)))
		steps = append(steps, object{"sql": sql, "stream": true, "to": table})
	}
	return steps
}

// notes says what the registration's fields do not do, though their names may suggest it, and how to get that.
func (g registration) notes(inLagoon bool) []string {
	var notes []string
	tables, _, _ := g.structure() // it was checked when it was registered
	if other := g.OtherStructure; other != nil {
		notes = append(
			notes,
			fmt.Sprintf("idField only names a column, so a message that is sent twice makes two rows; "+
				"for one row for each id, add a step such as "+
				"{sql: %q, stream: true, key: [%q], order_by: _offset, to: harmonized.%s, area: protected}",
				"FROM "+tables[0], other.IDField, strings.ToLower(other.CollectionName)),
		)
	}
	const fix = `; to erase a person by a field, add "columns": {%q: {"class": "identifier", "subject": "KIND"}}`
	switch {
	case g.hasSubject():
	case g.DataLabelField != "" && len(tables) == 1:
		notes = append(notes, fmt.Sprintf(
			"dataLabelField does not say whose a message is, so an erasure does not go by it"+fix, g.DataLabelField))
	default:
		notes = append(notes, fmt.Sprintf(
			"no field says whose a message is, so an erasure finds none by its key"+fix, "FIELD"))
	}
	if g.SaveToDataLake && !inLagoon {
		notes = append(notes, "saveToDataLake forwards nothing here; "+
			"only a project with a `lagoon` in its sluice.yaml has a lake to forward to")
	}
	return notes
}

func (g registration) hasSubject() bool {
	for _, column := range g.columns(nil) {
		if column["subject"] != nil || column["references"] != nil {
			return true
		}
	}
	return false
}
