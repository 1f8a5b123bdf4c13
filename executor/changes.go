package executor

import (
	"maps"
	"slices"
)

// compareWithLastRun works out whether the step has anything to do. An overwrite runs when anything
// that it depends on has changed. An append runs only for new rows, or it would double the old ones.
func (r *run) compareWithLastRun(p *plan) {
	last := p.previous.memory
	recipe := []any{p.SQL, p.Anonymize, p.Expectations, p.Merge, p.program}
	if p.Sink != nil {
		recipe = append(recipe, p.Sink)
	}
	if p.anonymize != nil {
		recipe = append(recipe, p.anonymize.FileDigests())
	}
	var contents []string
	p.memory.Read = map[string]string{}
	if p.Shared {
		maps.Copy(p.memory.Read, last.Read)
	}
	for _, t := range withBeneath(p.inputs) {
		// A view holds nothing, so new rows beneath it change nothing in it.
		if p.isView() {
			continue
		}
		// What comes back around a cycle is no reason to append the same rows again.
		if p.memory.Read[t.key()] = t.memory.Stamp; p.Mode != "append" || !slices.Contains(p.Feedback, t.Name) {
			contents = append(contents, t.memory.Content)
		}
	}
	if p.load != nil {
		for _, f := range p.load.chosen {
			contents = append(contents, f.content())
		}
		recipe = append(recipe, p.memory.Reading)
	}
	p.memory.Inputs, p.memory.Content = digest(contents), digest(recipe, contents)
	p.memory.Basis = digest(
		p.memory.Content,
		p.memory.Read,
		p.Area,
		p.sealed,
		p.result,
		p.Waivers,
		p.settings.Schema,
		p.settings.PartitionBy,
		p.memory.View,
	)
	p.memory.Fingerprint, p.memory.Stamp = digest(p.memory.Basis, r.guard.Gate.Digest()), r.report.ID
	refill := r.refilling == p.To && p.previous.Emptied != ""
	if refill && p.memory.Basis == last.Basis {
		p.memory.Stamp = last.Stamp
	}
	p.memory.Oldest = max(last.Oldest, 1)
	if p.restores {
		// The table's steps go on from where they were, and do not undo this.
		last.Content, last.Stamp, last.Obsolete = digest(last.Content, r.report.ID), r.report.ID, nil
		p.memory, p.hasRows = last, true
		return
	}
	if p.Mode == "merge" && p.load == nil {
		p.memory.Inputs = p.memory.Content // merging again does no harm
	}
	if !p.appends() {
		if p.hasRows = true; p.Adds() {
			p.memory.Basis, p.memory.Fingerprint = "", ""
			return
		}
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
		p.hasRows = p.memory.Inputs != last.Inputs || p.Mode == "merge" && r.Full
	}
	if !p.hasRows {
		p.memory.Content, p.memory.Stamp = last.Content, last.Stamp
	}
}

func (p *plan) emptiedInput() *table {
	for _, t := range withBeneath(p.inputs) {
		if t.Emptied != "" && !p.isView() {
			return t
		}
	}
	return nil
}
