package engine

import (
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// FileNumber is the column that says which of an input's files a row comes from, counted from 0.
const FileNumber = "sluice_file"

// Input is a table that a session reads, committed or not.
type Input struct {
	Table   string // zone.table
	Columns []catalog.Column
	Store   storage.Store
	Files   []tables.DataFile
	// View, if set, is a SELECT over earlier inputs that takes the place of Files. Without Columns, the input has
	// those of the SELECT.
	View string
	// Evolved is set if some files may lack columns that were added later.
	Evolved bool
	// NumbersFiles gives the input one more column, FileNumber. All its files must be read whole.
	NumbersFiles bool

	// Unread names the columns that the session sees as NULL. They are not unsealed.
	Unread []string
	// Conditions are met by every row that is needed. Row groups that can have no such row are not unsealed.
	Conditions []tables.Condition
	// RowLimit, if set, says that the first so many rows are enough. Later row groups are not unsealed.
	RowLimit int64

	// Screen, if set, wraps the SELECT of all rows so that it gives only the rows that the session may see.
	// ScreenReads names the columns that it needs for that, which must not be Unread.
	Screen      func(selectSQL string) string
	ScreenReads []string

	// Visible, if set, is a SELECT from Table that gives all that the user may see of it. The session copies its
	// result, and Table then stands for that copy. The columns that it needs belong among ScreenReads.
	Visible string
	// HidesRows is set if Visible may leave rows out.
	HidesRows bool
}

// AddScreen applies a screen, which needs the given columns, after the one that the input has already.
func (in *Input) AddScreen(screen func(selectSQL string) string, reads []string) {
	earlier := in.Screen
	in.ScreenReads = slices.Concat(in.ScreenReads, reads)
	in.Screen = func(selectSQL string) string {
		if earlier != nil {
			selectSQL = earlier(selectSQL)
		}
		return screen(selectSQL)
	}
}

// ColumnNames returns the names of all the input's columns.
func (in Input) ColumnNames() []string { return catalog.Relation{Columns: in.Columns}.ColumnNames() }

// screened returns the SELECT of the rows that the session may see, given that of all rows.
func (in Input) screened(selectSQL string) string {
	if in.Screen == nil {
		return selectSQL
	}
	return in.Screen(selectSQL)
}

// ViewOver returns the statement that defines the input as a view over the relation named files, or over in.View if
// that is set.
func (in Input) ViewOver(files string) string {
	return createZone(in.Table) + "CREATE VIEW " + sqltext.Table(in.Table) + " AS " + in.selectFrom(files)
}

func (in Input) selectFrom(files string) string {
	if in.View != "" {
		files = in.viewSource()
	}
	return in.screened("SELECT " + joinColumns(in.Columns, castColumn) + " FROM " + files)
}

func (in Input) viewSource() string {
	names := joinColumns(in.Columns, func(name, _ string) string { return name })
	return parenthesize(in.View) + " AS result(" + names + ")"
}

// pathsMark stands for the list of an input's paths, which are known only where the files are read. No SQL has a NUL.
const pathsMark = "\x00paths\x00"

// selectFiles returns the SELECT of the input from the files at pathsMark.
func (in Input) selectFiles() string {
	options := fmt.Sprintf("hive_partitioning = false, union_by_name = %t", in.Evolved)
	if in.NumbersFiles {
		options += ", filename = 'sluice_path'"
	}
	from := "read_parquet(" + pathsMark + ", " + options + ")"
	if in.Evolved {
		from = "(FROM " + from + " UNION ALL BY NAME SELECT " + joinColumns(in.Columns, nullColumn) + " WHERE false)"
	}
	isUnread := map[string]bool{}
	for _, name := range in.Unread {
		isUnread[sqltext.Name(name)] = true
	}
	columns := joinColumns(in.Columns, func(name, duckType string) string {
		if isUnread[name] {
			return nullColumn(name, duckType)
		}
		return castColumn(name, duckType)
	})
	if in.NumbersFiles {
		columns += ", list_position(" + pathsMark + ", sluice_path) - 1 AS " + FileNumber
	}
	return in.screened("SELECT " + columns + " FROM " + from)
}

// selectNulls returns the SELECT of the input as so many rows without values.
func (in Input) selectNulls(rows int64) string {
	return in.screened(fmt.Sprintf("SELECT %s FROM range(%d)", joinColumns(in.Columns, nullColumn), rows))
}
