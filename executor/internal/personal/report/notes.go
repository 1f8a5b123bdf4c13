package report

import (
	"fmt"
	"maps"
	"slices"
)

// Notes says where the result differs from plain SQL's in more than its missing rows, since nothing in the table does.
func (s *Staged) Notes() []string {
	return slices.Concat(s.notesOnBlanks(), s.notesOnPartialTotals())
}

func (s *Staged) notesOnBlanks() []string {
	const note = "%s is NULL in %d of %d cells, " +
		"where fewer than %d people contribute to it, or two make up over %.4g%% of it"
	block := s.plan.block
	var notes []string
	for _, found := range s.figures {
		for _, name := range slices.Sorted(maps.Keys(found.BlankedCells)) {
			if blanked := found.BlankedCells[name]; blanked > 0 {
				notes = append(notes, fmt.Sprintf(note, name, blanked, found.Groups, block.K, 100*block.ShareLimit()))
			}
		}
	}
	return notes
}

func (s *Staged) notesOnPartialTotals() []string {
	withholds, hasPartialSubtotals := false, false
	for i, found := range s.figures {
		withholds = withholds || found.WithheldRows > 0
		hasTotals := len(s.plan.aggregates[i].Sets) > 1
		hasPartialSubtotals = hasPartialSubtotals || hasTotals && found.WithheldRows+found.FoldedRows > 0
	}
	var notes []string
	if withholds && s.plan.statement.CombinesCells {
		notes = append(notes, "what is computed across cells, such as a share, a rank, a running total or the change "+
			"since the row before, leaves out the withheld ones")
	}
	if hasPartialSubtotals {
		notes = append(notes, "subtotals leave out the small cells beneath them")
	}
	return notes
}
