package step

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
)

// A step with `mode: history` is a merge that keeps what other merges lose. Each key has at most one *open* row, whose
// valid_to is NULL. When the key changes or is deleted, that row is closed, and a changed key gets a new one.

const validityType = "TIMESTAMP WITH TIME ZONE"

var validityColumns = []string{definition.ValidFrom, definition.ValidTo}

// planHistory adds the columns that say when a row was valid. They are NULL until the rows have been merged.
func (p *Plan) planHistory() error {
	p.Memory.IsHistory = p.KeepsHistory()
	if !p.KeepsHistory() {
		if p.Previous.Memory.IsHistory && !p.Restores {
			return fault.Invalidf("%s is a history, which `mode: %s` would lose; "+
				"keep `mode: history`, write to another table, or drop this one first", p.To, p.Mode)
		}
		return nil
	}
	selected := "SELECT *"
	for _, name := range validityColumns {
		if _, taken := p.Result.Column(name); taken {
			return fault.Invalidf(
				"a history adds the column %s, which the rows have already; rename theirs in a step's sql", name)
		}
		column := catalog.Column{
			Name:    name,
			Type:    validityType,
			Classes: []catalog.Class{catalog.Public},
			Origin:  catalog.ColumnID(p.To, name),
		}
		p.Result.Columns = append(p.Result.Columns, column)
		p.Analysis.Outputs = append(p.Analysis.Outputs, lineage.Output{})
		selected += fmt.Sprintf(", NULL::%s AS %s", validityType, name)
	}
	if p.Query != "" {
		p.Query = selected + " " + from(p.Query)
	}
	return nil
}

// isValidityColumn reports whether a column is one that a history adds by itself.
func (p *Plan) isValidityColumn(name string) bool {
	return p.KeepsHistory() && slices.Contains(validityColumns, strings.ToLower(name))
}

// currentRows narrows a FROM item with rows of the table to those that are not closed.
func (p *Plan) currentRows(table string) string {
	if !p.KeepsHistory() {
		return table
	}
	return fmt.Sprintf("(FROM %s WHERE %s IS NULL)", table, definition.ValidTo)
}

// dropUnchangedRows drops the incoming rows that say the same as their key's open row.
func (p *Plan) dropUnchangedRows(ctx context.Context, querier engine.Querier, table string) error {
	compared := slices.DeleteFunc(p.Output.ColumnNames(), p.isValidityColumn)
	return dropIncoming(ctx, querier, p.currentRows(table), matchOn(compared, "IS NOT DISTINCT FROM"))
}

// openRows makes the rows of a SELECT valid from this version on.
func (s *Staged) openRows(selectSQL string) string {
	return fmt.Sprintf("SELECT * REPLACE (%s AS %s) %s", s.versionTime(), definition.ValidFrom, from(selectSQL))
}

// closeRows returns the SELECT of one of the table's files, in which the open rows that the join matches are closed.
func (s *Staged) closeRows(file, joinOutgoing string) string {
	isOutgoing := "incoming." + sqltext.Name(s.Plan.Merge.Key[0]) + " IS NOT NULL"
	validTo := fmt.Sprintf("coalesce(old.%s, CASE WHEN %s THEN %s END)",
		definition.ValidTo, isOutgoing, s.versionTime())
	return fmt.Sprintf("SELECT old.* REPLACE (%s AS %s) FROM %s old LEFT%s",
		validTo, definition.ValidTo, file, joinOutgoing)
}

func (s *Staged) versionTime() string {
	return fmt.Sprintf("make_timestamptz(%d)", s.Table.Updated.UnixMicro())
}
