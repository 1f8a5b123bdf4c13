package query

import (
	"cmp"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
)

// Increment narrows a table to the rows that it has gained since a version. It goes by the table's data files, whose
// names say which versions brought their rows.
type Increment struct {
	// After is the version. Only files with rows from later versions are read.
	After int64
	// Condition, if set, picks among the rows of those files. Without it, no file may have earlier rows too.
	Condition string
	// RowLimit, if set, ends the increment with the first version that brings it to so many rows.
	RowLimit int64
	// UpTo is lowered to that version, if the limit is reached.
	UpTo int64
}

// Narrow returns an input with only the increment's files and rows.
func (n *Increment) Narrow(input engine.Input) (engine.Input, error) {
	if n.Condition != "" {
		screen := func(selectSQL string) string { return "FROM (" + selectSQL + ") WHERE " + n.Condition }
		input.AddScreen(screen, input.ColumnNames())
	}
	var files []tables.DataFile
	for _, f := range input.Files {
		first, last := f.Versions()
		hasOldRows := n.After > 0 && first <= n.After
		hasNewRows := n.After == 0 || last > n.After
		if hasOldRows && hasNewRows && n.Condition == "" {
			return input, fault.New(fault.Conflict, "the rows of %s after its version %d have been merged "+
				"with earlier ones; start this step again with `sluice run --replay`", input.Table, n.After)
		}
		if hasNewRows {
			files = append(files, f)
		}
	}
	input.Files = files
	if n.RowLimit > 0 {
		input.Files = n.cutAtLimit(files)
	}
	return input, nil
}

// cutAtLimit returns the files of the earliest versions that together reach the limit. It never splits a version.
func (n *Increment) cutAtLimit(files []tables.DataFile) []tables.DataFile {
	slices.SortStableFunc(files, func(a, b tables.DataFile) int {
		firstOfA, _ := a.Versions()
		firstOfB, _ := b.Versions()
		return cmp.Compare(firstOfA, firstOfB)
	})
	var rows, reached int64
	for i, f := range files {
		first, last := f.Versions()
		if rows >= n.RowLimit && reached > 0 && first > reached {
			n.UpTo = reached
			return files[:i]
		}
		rows += f.Rows
		reached = max(reached, last)
	}
	return files
}
