package step

import (
	"cmp"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
)

// With `one_row_per_person`, a person's key is their row's number, and one more line in the file gives everybody after
// it another. So a table remembers which load has numbered its rows, and differencing matches numbers only within one.

// numberingOfRowsRead identifies the load that has numbered the rows which a plan reads. It is "" if none has.
func (p *Plan) numberingOfRowsRead() string {
	if p.Load != nil && p.Source.OneRowPerPerson {
		return p.numberingOfLoad()
	}
	var all []string
	for _, input := range p.inputsWithRows() {
		switch {
		case len(input.Beneath) > 0 || !slices.ContainsFunc(input.Columns, erasure.IsRowNumber):
		case input.Alias != "":
			all = append(all, input.Memory.Content) // an old version has no memory of its own
		default:
			all = append(all, cmp.Or(input.Memory.Numbering, input.Memory.Content))
		}
	}
	return combineNumberings(all...)
}

func (p *Plan) numberingOfLoad() string {
	last := p.Previous.Memory.Numbering
	switch {
	case !p.KeepsExistingRows():
		return lake.Digest(p.Memory.Reading, p.Load.Contents)
	case p.Mode == "append" && last != "":
		return last // it numbers on from the rows that the table has
	default:
		return lake.Digest(p.Memory.Content)
	}
}

// numbering returns the Numbering of the staged version.
func (s *Staged) numbering() string {
	p := s.Plan
	last := p.Previous.Memory.Numbering
	switch {
	case !slices.ContainsFunc(p.Output.Columns, erasure.IsRowNumber):
		return ""
	case p.Restores:
		return p.Memory.Content
	case !p.HasRows:
		return last
	case p.KeepsExistingRows() && p.Load == nil:
		return combineNumberings(last, s.contributions.Numbering)
	default:
		return s.contributions.Numbering
	}
}

// combineNumberings returns the numbering of rows that have any of the given ones.
func combineNumberings(all ...string) string {
	slices.Sort(all)
	all = slices.Compact(all)
	switch len(all) {
	case 0:
		return ""
	case 1:
		return all[0]
	default:
		return lake.Digest(all)
	}
}
