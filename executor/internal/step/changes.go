package step

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
)

// detectChanges compares the plan with what its table remembers, to find out whether the step has anything to do.
// It sets HasRows, unchanged, and what Memory says of this write.
//
// An overwrite runs when anything that it depends on has changed. An append runs only for new rows, or else it would
// double the old ones.
func (p *Plan) detectChanges(ctx context.Context) error {
	if p.isView() {
		p.Memory.View = &lake.View{
			Tables:    p.Statement.Tables,
			Spellings: p.Statement.Spellings,
			Shape:     query.Shape(p.Inputs),
		}
	}
	contents := p.digestInputsAsLastSpelled()
	p.Memory.Oldest = max(p.Previous.Memory.Oldest, 1)
	p.Memory.Stamp = p.newStamp()
	if p.refills() && p.Memory.Basis == p.Previous.Memory.Basis {
		// The same rows come back, so the steps that have read them need not run again.
		p.Memory.Stamp = p.Previous.Memory.Stamp
	}
	switch {
	case p.Restores:
		p.keepMemoryForRestore()
	case p.KeepsExistingRows():
		p.detectNewRows(contents)
	case p.IsAdditive():
		// This is the table's first version. What an append leaves is not what an overwrite would.
		p.HasRows = true
		p.Memory.Basis = ""
		p.Memory.Fingerprint = ""
	default:
		p.HasRows = true
		p.unchanged = p.isSameOverwrite()
	}
	if stream, ok := p.rowSource.(Stream); ok {
		// Only new rows count for a stream, and no change to the step or to a joined table.
		p.HasRows = stream.HasWork(p) || !p.Previous.Exists() || p.Replays
		p.unchanged = !p.HasRows
		p.noteReplay()
		p.Memory.Stamp = p.newStamp()
		p.Memory.Content = p.Memory.Stamp
	}
	if !p.unchanged {
		return nil
	}
	var err error
	p.unchanged, err = p.target.isUpToDate(ctx, p)
	return err
}

// newStamp returns a stamp that the table has never had. The run's id alone would not do, since one run may write a
// table several times, and a reader in between would miss the later rows.
func (p *Plan) newStamp() string {
	return fmt.Sprint(p.Run.ID, " ", p.Previous.Version)
}

// digestInputs sets the digests of all that the step's result depends on, and returns the contents of what it reads.
// The order and the types of the digested values are a stored format.
func (p *Plan) digestInputs() (contents []string) {
	last, next := p.Previous.Memory, &p.Memory
	recipe := []any{p.SQL, p.Anonymize, p.Expectations, p.Merge, p.commandDigest}
	if p.Sink != nil {
		recipe = append(recipe, p.Sink)
	}
	if p.Block != nil {
		recipe = append(recipe, p.Block.FileDigests())
	}
	if p.isReport() {
		recipe = append(recipe, p.reportFacts) // the labels beneath the result decide which values are blanked
	}
	next.RowsChanged = last.RowsChanged
	next.Read = map[string]string{}
	if p.Shared {
		maps.Copy(next.Read, last.Read)
	}
	for _, input := range p.inputsWithRows() {
		next.Read[input.Ref()] = input.Memory.Stamp
		next.RowsChanged = max(next.RowsChanged, input.Memory.RowsChanged)
		// What comes back around a cycle is no reason to append the same rows again, and neither is a lookup.
		if p.Mode != "append" || !slices.Contains(slices.Concat(p.Feedback, p.lookups), input.Name) {
			contents = append(contents, input.Memory.Content)
		}
	}
	if p.Load != nil {
		contents = append(contents, p.Load.Contents...)
		recipe = append(recipe, next.Reading)
	}

	next.Inputs = lake.Digest(contents)
	next.Content = lake.Digest(recipe, contents)
	next.Basis = lake.Digest(
		next.Content, next.Read, p.Area, p.sealed, p.Result, p.Waivers,
		p.Settings.Schema, p.Settings.PartitionBy, next.View,
	)
	next.Fingerprint = lake.Digest(next.Basis, p.Run.Guard.Policy.StepDigest())
	if p.Mode == "merge" && p.Load == nil {
		next.Inputs = next.Content // merging again does no harm, so an edit to the step counts as new input
	}
	if p.Merge.DeletesMissing && p.Load == nil {
		// A retention takes rows out of an input, and changes only its stamp.
		next.Inputs = lake.Digest(next.Content, next.Read)
	}
	return contents
}

// keepMemoryForRestore lets the table's steps go on from where they were, so that they do not undo the restore.
func (p *Plan) keepMemoryForRestore() {
	p.Memory = p.Previous.Memory
	p.Memory.Content = lake.Digest(p.Memory.Content, p.Run.ID)
	p.Memory.Stamp = p.newStamp()
	p.Memory.Obsolete = nil
	p.HasRows = true
}

func (p *Plan) isSameOverwrite() bool {
	last := p.Previous.Memory
	if !p.Previous.Exists() || p.Run.Full || p.refills() || len(p.Previous.Closed) > 0 || p.changesAuthor() {
		return false
	}
	if p.mustRunForClock() {
		return false
	}
	// A new policy alone is no reason to make a table again from one that has been emptied since.
	return p.Memory.Fingerprint == last.Fingerprint || p.emptiedInput() != nil && p.Memory.Basis == last.Basis
}

// detectNewRows works out whether an append or a merge has rows to add.
func (p *Plan) detectNewRows(contents []string) {
	last, next := p.Previous.Memory, &p.Memory
	next.Basis = ""
	next.Fingerprint = ""
	if p.Load != nil {
		p.HasRows = len(contents) > 0 || p.HasNewDeleteFlag()
	} else {
		// Rows count as new by where they come from, so an edit to the step does not append them again.
		p.HasRows = next.Inputs != last.Inputs || p.Mode == "merge" && p.Run.Full
	}
	mergesAgain := p.Load == nil && next.Inputs == last.Inputs
	switch {
	case !p.HasRows:
		next.Content = last.Content
		next.Stamp = last.Stamp
	case mergesAgain:
		next.Content = last.Content
	default:
		next.Content = lake.Digest(last.Content, next.Content)
	}
}

// noteChangedRows sets RowsChanged if a step has run again on the same inputs and given other rows, as a filter on
// today's date does. Private reports on the table then draw new noise. Going by the number of rows gives nothing away,
// since the catalog shows it.
func (s *Staged) noteChangedRows(ctx context.Context) error {
	p, next := s.Plan, &s.Table.Memory
	if next.Content != p.Previous.Memory.Content || p.Previous.Emptied != "" || !p.HasRows {
		return nil
	}
	now := time.Now().UTC()
	if s.Table.Rows != p.Previous.Rows {
		next.RowsChanged = lake.NewID(now)
		return nil
	}
	readsClock, err := p.readsClock(ctx, p.Statement.SQL)
	if today := now.Truncate(24 * time.Hour); readsClock && p.Previous.Updated.Before(today) {
		next.RowsChanged = lake.NewID(now)
	}
	return err
}

func (p *Plan) refills() bool {
	return p.Refill && p.Previous.Emptied != ""
}

// inputsWithRows returns the inputs whose rows the step reads. A view reads none, so new rows change nothing in it.
func (p *Plan) inputsWithRows() []*query.Input {
	if p.isView() {
		return nil
	}
	return query.Flatten(p.Inputs)
}

// emptiedInput returns an input whose rows a retention has removed, or nil.
func (p *Plan) emptiedInput() *query.Input {
	for _, input := range p.inputsWithRows() {
		if input.Emptied != "" {
			return input
		}
	}
	return nil
}
