package step

import (
	"maps"
	"slices"
	"time"

	"github.com/sluice-data/sluice/executor/internal/lake"
)

// refreshed returns when the staged version's newest data entered the lake.
//
// Only a load brings data in. Any other step hands on the time of its inputs, so that nothing looks fresh for having
// been made again: after an edit, a change of the rules or an erasure, or with --full.
func (s *Staged) refreshed() time.Time {
	p := s.Plan
	before, ofInputs := p.Previous.Refreshed(), p.newestInput()
	switch {
	case p.Restores || p.KeepsExistingRows() && s.rows == 0:
		return before
	case p.KeepsExistingRows() && !ofInputs.IsZero() && before.After(ofInputs):
		return before
	case !ofInputs.IsZero():
		return ofInputs
	case !p.Previous.Exists() || s.rows > 0 && s.bringsNewData():
		return time.Now().UTC()
	default:
		return before
	}
}

// newestInput returns when the newest data of the tables that the step reads entered the lake, if it reads any.
func (p *Plan) newestInput() (newest time.Time) {
	for _, input := range p.inputsWithRows() {
		hasRows := input.Memory.View == nil && !slices.Contains(p.lookups, input.Name)
		if hasRows && input.Refreshed().After(newest) {
			newest = input.Refreshed()
		}
	}
	return newest
}

// bringsNewData reports whether a step that reads no table has read anything that it had not before.
func (s *Staged) bringsNewData() bool {
	p := s.Plan
	last, next := p.Previous.Memory, s.Table.Memory
	switch {
	case p.Load == nil:
		return p.Command != nil // a program may fetch from anywhere, whereas SQL alone has no source
	case p.Streamed:
		return !maps.Equal(next.Offsets, last.Offsets) || next.TopicID != last.TopicID
	case next.Fetched.Position != "" && p.Run.Full && p.Mode == "merge":
		return s.Table.Rows > p.Previous.Rows // it has read again what lies before its cursor
	case next.Fetched.Content != "":
		return next.Fetched.Content != last.Fetched.Content
	}
	wasLoaded := map[string]bool{}
	for _, file := range last.Files {
		wasLoaded[file.Content()] = true
	}
	return slices.ContainsFunc(next.Files, func(file lake.LoadedFile) bool { return !wasLoaded[file.Content()] })
}
