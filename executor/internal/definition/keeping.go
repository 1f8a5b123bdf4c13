package definition

import (
	"slices"
	"strings"
)

// TablesKeeping returns the tables that may keep the rows of a source, given the id of one of its columns. Those are
// the tables that it is loaded into or, if one of those only buffers it, the tables whose SQL names that one.
func (p *Project) TablesKeeping(columnID string) []string {
	var tables []string
	for _, load := range p.Steps() {
		isOfSource := strings.HasPrefix(strings.ToLower(columnID), strings.ToLower("source."+load.From+"."))
		if !isOfSource || load.To != load.Main() || load.Sink != nil || load.Anonymize != nil {
			continue
		}
		if !p.Retention(load.To).Loaded {
			tables = append(tables, load.To)
			continue
		}
		for _, next := range p.Steps() {
			if next.To == next.Main() && next.Sink == nil && strings.Contains(strings.ToLower(next.SQL), load.To) {
				tables = append(tables, next.To)
			}
		}
	}
	return tables
}

// TablesWithKeys returns the tables that may say whose an invoice is, or any other thing with a declared key.
func (p *Project) TablesWithKeys() []string {
	var keys []string
	for _, source := range p.Sources {
		for _, column := range source.Columns {
			if column.Key != "" {
				keys = append(keys, column.Key)
			}
		}
	}
	slices.Sort(keys)
	var tables []string
	for _, key := range slices.Compact(keys) {
		tables = append(tables, p.TablesKeeping(key)...)
	}
	return tables
}
