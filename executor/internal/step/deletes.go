package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
)

// deletedKeys is the table in which a merge's session has the keys whose rows it deletes, or closes.
const deletedKeys = "deleted_keys"

// planDeletes checks that the step can tell which rows are deleted.
func (p *Plan) planDeletes() error {
	p.Memory.DeleteFlag = p.Merge.DeleteFlag
	if flag := p.Merge.DeleteFlag; flag != "" {
		c, found := p.Output.Column(flag)
		if !found {
			return fault.Invalidf("`deletes` names the flag %q, which the rows lack%s",
				flag, suggest.Hint(flag, p.Output.ColumnNames()))
		}
		if coltype.Nested(c.Type) || c.Type == "BLOB" || c.Type == "UUID" || c.Type == "TIME" {
			return fault.Invalidf("the flag %s is %s; name a boolean, a number, or the time of the deletion",
				c.Name, c.Type)
		}
	}
	if !p.Merge.DeletesMissing {
		return nil
	}
	for _, input := range p.inputsWithRows() {
		addsToInput := func(s *definition.Step) bool { return s.To == input.Name && s.IsAdditive() }
		if p.Run.Definition.Retention(input.Name).Loaded && slices.ContainsFunc(p.Run.Definition.Steps(), addsToInput) {
			return fault.Invalidf("%s has only the rows that are new since it was last emptied, so all other keys "+
				"would count as deleted; overwrite it with all rows each time, or remove `deletes`", input.Name)
		}
	}
	return nil
}

// HasNewDeleteFlag reports whether the table may have marked rows from before the step had this flag. The step must
// then run even without new rows.
func (p *Plan) HasNewDeleteFlag() bool {
	flag := p.Merge.DeleteFlag
	return flag != "" && p.KeepsExistingRows() && flag != p.Previous.Memory.DeleteFlag
}

// isFlagged returns SQL for whether the step's flag marks a row as deleted. It is never NULL.
func (p *Plan) isFlagged() string {
	c, _ := p.Output.Column(p.Merge.DeleteFlag)
	if c.Type == "DATE" || strings.HasPrefix(c.Type, "TIMESTAMP") {
		return "(" + sqltext.Name(c.Name) + " IS NOT NULL)"
	}
	return "coalesce(TRY_CAST(" + sqltext.Name(c.Name) + " AS BOOLEAN), false)"
}

// checkDeleteFlags refuses text in the flag that says neither yes nor no, since a guess would keep or lose the row.
func (p *Plan) checkDeleteFlags(ctx context.Context, querier engine.Querier) error {
	c, found := p.Output.Column(p.Merge.DeleteFlag)
	if !found || c.Type != coltype.Text {
		return nil
	}
	unclear, err := querier.Ints(ctx, fmt.Sprintf(
		"SELECT count(*) FROM incoming WHERE %[1]s <> '' AND TRY_CAST(%[1]s AS BOOLEAN) IS NULL", sqltext.Name(c.Name)))
	if err != nil || unclear[0] == 0 {
		return err
	}
	return fault.New(fault.Data, "the flag %s is neither true nor false in %d rows; "+
		"declare its type, or make a boolean of it in a step's sql, as in `op = 'D' AS deleted`", c.Name, unclear[0])
}

// findDeletedKeys fills deletedKeys, and notes how many those are. The FROM item table has the table's rows.
func (s *Staged) findDeletedKeys(ctx context.Context, querier engine.Querier, table string) error {
	p := s.Plan
	current := p.currentRows(table)
	if !p.Merge.Deletes() {
		return s.noteMissingKeys(ctx, querier, current)
	}
	if err := s.noteAbsentKeys(ctx, querier, current); err != nil {
		return err
	}
	deletable := s.withoutRetainedRows(current)
	found := p.missingKeys(deletable)
	if !p.Merge.DeletesMissing {
		found = p.flaggedKeys(deletable)
	}
	if err := querier.Exec(ctx, "CREATE TEMP TABLE "+deletedKeys+" AS "+found); err != nil {
		return err
	}
	deleted, err := querier.Ints(ctx, "SELECT count(*) FROM "+deletedKeys)
	if err != nil {
		return err
	}
	s.deleted = deleted[0]
	switch {
	case p.Merge.DeletesMissing && s.deleted > 0:
		return s.checkSourceHasKeys(ctx, querier)
	case !p.Merge.DeletesMissing && len(s.retained) > 0:
		// A flagged row would otherwise replace the retained row with its key, and then be left out itself.
		return querier.Exec(ctx, "CREATE OR REPLACE TEMP TABLE incoming AS FROM incoming WHERE NOT "+p.isFlagged())
	}
	return nil
}

// sourceKeys returns a FROM item, called `incoming`, with every key that the source has. It has those of rows that an
// expectation or an erasure keeps out too, since such a row has not been deleted.
func (p *Plan) sourceKeys() string {
	casts := make([]string, len(p.Merge.Key))
	for i, name := range p.Merge.Key {
		c, _ := p.Output.Column(name)
		casts[i] = fmt.Sprintf("TRY_CAST(%[1]s AS %[2]s) AS %[1]s", sqltext.Name(c.Name), c.Type)
	}
	return fmt.Sprintf("(SELECT %s %s) incoming", strings.Join(casts, ", "), from(cmp.Or(p.KeysQuery, p.Query)))
}

// missingKeys returns the SELECT of the keys of some rows that the source lacks. A row whose key an erasure has
// redacted was never in the source like that, and stays.
func (p *Plan) missingKeys(rows string) string {
	return fmt.Sprintf("SELECT %s FROM %s old ANTI JOIN %s ON %s WHERE %s",
		p.mergeKeySQL(), rows, p.sourceKeys(), matchOn(p.Merge.Key, "="), p.hasKey())
}

// flaggedKeys returns the SELECT of the keys of some rows that the flag marks: in the incoming row or, if there is
// none, in the row itself, which was merged before the step had `deletes`.
func (p *Plan) flaggedKeys(rows string) string {
	match := matchOn(p.Merge.Key, "=")
	flaggedNow := fmt.Sprintf("SELECT %s FROM %s old SEMI JOIN (FROM incoming WHERE %s) incoming ON %s",
		p.mergeKeySQL(), rows, p.isFlagged(), match)
	flaggedEarlier := fmt.Sprintf("SELECT %s FROM %s old ANTI JOIN incoming ON %s WHERE %s AND %s",
		p.mergeKeySQL(), rows, match, p.isFlagged(), p.hasKey())
	return flaggedNow + " UNION ALL " + flaggedEarlier
}

func (p *Plan) hasKey() string {
	return strings.Join(sqltext.Names(p.Merge.Key), " IS NOT NULL AND ") + " IS NOT NULL"
}

// checkSourceHasKeys refuses to delete every row, since an empty source is more often a failed export than the truth.
func (s *Staged) checkSourceHasKeys(ctx context.Context, querier engine.Querier) error {
	p := s.Plan
	keys, err := querier.Ints(ctx, fmt.Sprintf("SELECT count(*) FROM %s WHERE %s", p.sourceKeys(), p.hasKey()))
	if err != nil || keys[0] > 0 {
		return err
	}
	ifRight := "run once with `mode: overwrite` and no `key` or `deletes`"
	switch {
	case p.KeepsHistory():
		ifRight = "remove `deletes` for as long as it stays empty, which leaves the rows open"
	case len(s.retained) > 0:
		ifRight = "remove `deletes` for as long as it stays empty, since an overwrite would lose retained rows too"
	}
	return fault.New(fault.Data, "the source came back empty, and `deletes: missing` would empty %s too; "+
		"check the source or, if it is right, %s", p.To, ifRight)
}
