package executor

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/coltype"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
)

// compareWithLastRun works out whether the step has anything to do. An overwrite runs when anything
// that it depends on has changed. An append runs only for new rows, or it would double the old ones.
func (r *run) compareWithLastRun(p *plan) {
	last := p.previous.memory
	recipe := []any{p.SQL, p.Anonymize}
	if p.anonymize != nil {
		recipe = append(recipe, p.anonymize.FileDigests())
	}
	var contents []string
	p.memory.Read = map[string]string{}
	for _, t := range p.inputs {
		contents, p.memory.Read[t.Name] = append(contents, t.memory.Content), t.memory.Stamp
	}
	if p.load != nil {
		for _, f := range p.load.chosen {
			contents = append(contents, f.Hash)
		}
		recipe = append(recipe, p.memory.Reading)
	}
	p.memory.Inputs, p.memory.Content = digest(contents), digest(recipe, contents)
	p.memory.Basis = digest(p.memory.Content, p.memory.Read, p.Area, p.sealed, p.result, p.Waivers)
	p.memory.Fingerprint, p.memory.Stamp = digest(p.memory.Basis, r.guard.Gate.Digest()), r.report.ID
	refill := r.refilling == p.To && p.previous.Emptied != ""
	if refill && p.memory.Basis == last.Basis {
		p.memory.Stamp = last.Stamp
	}
	p.memory.Oldest = max(last.Oldest, 1)
	if !p.appends() {
		p.hasRows = true
		// A new policy is no reason to make a table again from one that has been emptied since.
		same := p.memory.Fingerprint == last.Fingerprint || p.emptiedInput() != nil && p.memory.Basis == last.Basis
		p.unchanged = p.previous.exists() && !r.Full && !refill && len(p.previous.Closed) == 0 && same
		return
	}
	// What an append leaves is not what an overwrite would.
	p.memory.Basis, p.memory.Fingerprint = "", ""
	p.memory.Content = digest(last.Content, p.memory.Content)
	if p.hasRows = len(contents) > 0; p.load == nil {
		// Rows count as new by where they come from: an edit to the step does not append them again.
		p.hasRows = p.memory.Inputs != last.Inputs
	}
	if !p.hasRows {
		p.memory.Content, p.memory.Stamp = last.Content, last.Stamp
	}
}

func (p *plan) emptiedInput() *table {
	if i := slices.IndexFunc(p.inputs, func(t *table) bool { return t.Emptied != "" }); i >= 0 {
		return p.inputs[i]
	}
	return nil
}

// fitAppend gives the output the table's order and types, and the labels of both old and new rows.
func (p *plan) fitAppend() error {
	const fix = "; write to another table, or replace this one with `mode: overwrite`"
	old := p.previous
	if old.Area != p.Area || old.Sealed != p.sealed {
		return fault.Invalidf("an append cannot move %s to another area or encryption"+fix, p.To)
	}
	var fitted []catalog.Column
	for _, have := range old.Columns {
		c, ok := p.output.Column(have.Name)
		if !ok {
			return fault.Invalidf("the rows to append lack the column %s of %s"+fix, have.Name, p.To)
		}
		if c.Type != have.Type && !coltype.Widens(c.Type, have.Type) {
			return fault.Invalidf("the column %s is %s in %s, and %s in the rows to append; cast it or declare its type"+fix, c.Name, have.Type, p.To, c.Type)
		}
		c.Name, c.Type = have.Name, have.Type
		fitted = append(fitted, c)
	}
	if len(p.output.Columns) > len(old.Columns) {
		extra := slices.DeleteFunc(p.output.ColumnNames(), func(name string) bool { _, ok := old.Column(name); return ok })
		return fault.Invalidf("the rows to append have columns that %s lacks: %s"+fix, p.To, strings.Join(extra, ", "))
	}
	p.output.Columns = fitted
	p.output = lineage.Merge(old.Relation, p.output)
	// With no rows there may still be stricter labels to record. Nothing is released without being measured, though.
	p.unchanged = !p.hasRows && (p.releases() || digest(p.output) == digest(old.Relation))
	return nil
}
