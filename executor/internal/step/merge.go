package step

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// oldRows is what a merge's session calls its table. With a number after it, it is a group of the table's files.
const oldRows = "sluice_old.rows"

// changesOldRows reports whether the step is a merge that may replace, delete or close rows which the table has.
func (p *Plan) changesOldRows() bool {
	if p.Mode != "merge" || !p.KeepsExistingRows() {
		return false
	}
	return p.Merge.OnMatch == definition.Update || p.KeepsHistory() || p.Merge.Deletes()
}

// rewritesFiles reports whether the step may put new files in the place of some that the table has.
func (p *Plan) rewritesFiles() bool {
	return p.changesOldRows() || len(p.retyped) > 0
}

// oldInputs returns the rows that the table has already, with the types that it is to have, as far as the step needs
// them. A merge that changes no row reads the table whole. A step that rewrites files gets one input for each group of
// files, so that the groups which it does not change stay as they are.
func (p *Plan) oldInputs(ctx context.Context) ([]engine.Input, error) {
	readsWhole := p.Mode == "merge" && p.KeepsExistingRows() && !p.changesOldRows()
	if !readsWhole && !p.rewritesFiles() {
		return nil, nil
	}
	whole, err := p.Run.Lake.EngineInput(ctx, p.Previous.Dataset)
	if err != nil {
		return nil, err
	}
	whole.Table = oldRows
	whole.Columns = p.Output.Columns
	whole.Evolved = whole.Evolved || len(p.Output.Columns) > len(p.Previous.Columns)
	var inputs []engine.Input
	if readsWhole || len(whole.Files) == 0 {
		inputs = append(inputs, whole)
	}
	if !p.rewritesFiles() {
		return inputs, nil
	}
	groups, err := p.groupOldFiles(ctx, whole)
	for i, files := range groups {
		group := whole
		group.Table = fmt.Sprint(oldRows, i)
		group.Files = files
		inputs = append(inputs, group)
	}
	return inputs, err
}

// unionOf returns a FROM item with all the rows of the inputs that oldInputs has returned.
func unionOf(old []engine.Input) string {
	if old[0].Table == oldRows {
		return oldRows
	}
	files := make([]string, len(old))
	for i, file := range old {
		files[i] = "FROM " + file.Table
	}
	return "(" + strings.Join(files, " UNION ALL ") + ")"
}

// rowsToMerge stores one row for each key in the table `incoming`, and returns the SELECT of the rows to add.
func (s *Staged) rowsToMerge(
	ctx context.Context, querier engine.Querier, selectSQL string, old []engine.Input,
) (string, error) {
	p := s.Plan
	if err := querier.Exec(ctx, "CREATE TEMP TABLE incoming AS "+p.latestRowPerKey(selectSQL)); err != nil {
		return "", err
	}
	if err := p.checkMergeKeys(ctx, querier); err != nil {
		return "", err
	}
	if err := p.checkDeleteFlags(ctx, querier); err != nil {
		return "", err
	}
	added := "FROM incoming"
	if p.KeepsExistingRows() {
		var err error
		if added, err = s.compareWithTable(ctx, querier, unionOf(old)); err != nil {
			return "", err
		}
	}
	if p.Merge.DeleteFlag != "" {
		added = from(added) + " WHERE NOT " + p.isFlagged()
	}
	if p.KeepsHistory() {
		added = s.openRows(added)
	}
	return added, nil
}

// compareWithTable returns the SELECT of the incoming rows that the table lacks, and finds the keys that are deleted.
// Afterwards, the table's rows give way to whatever is left in `incoming`, unless the merge keeps them.
func (s *Staged) compareWithTable(ctx context.Context, querier engine.Querier, table string) (string, error) {
	p := s.Plan
	if p.Merge.OnMatch == definition.Satellite {
		return p.changedSatelliteRows(table), nil
	}
	if err := p.dropOutdatedRows(ctx, querier, table); err != nil {
		return "", err
	}
	if err := s.findDeletedKeys(ctx, querier, table); err != nil {
		return "", err
	}
	switch p.Merge.OnMatch {
	case definition.Keep:
		return "FROM incoming ANTI JOIN " + table + " old ON " + matchOn(p.Merge.Key, "="), nil
	case definition.Supersede:
		return "FROM incoming", p.dropUnchangedRows(ctx, querier, table)
	default:
		return "FROM incoming", nil
	}
}

// changedSatelliteRows returns the SELECT of the incoming rows that differ from the latest one with their key.
func (p *Plan) changedSatelliteRows(table string) string {
	compared := slices.DeleteFunc(p.Output.ColumnNames(), func(name string) bool {
		return name == definition.LoadTime || name == definition.RecordSource
	})
	latest := fmt.Sprintf("FROM %s QUALIFY row_number() OVER (PARTITION BY %s ORDER BY %s DESC) = 1",
		table, p.mergeKeySQL(), definition.LoadTime)
	return "FROM incoming ANTI JOIN (" + latest + ") old ON " + matchOn(compared, "IS NOT DISTINCT FROM")
}

func (p *Plan) latestRowPerKey(selectSQL string) string {
	if p.Merge.Stamped {
		selectSQL = fmt.Sprintf("SELECT * REPLACE (make_timestamptz(%d) AS %s) FROM (%s)",
			p.attempt.started.UnixMicro(), definition.LoadTime, selectSQL)
	}
	distinct := "SELECT DISTINCT * FROM (" + selectSQL + ")"
	switch {
	case p.Merge.OrderBy != "":
		return fmt.Sprintf("FROM (%s) QUALIFY rank() OVER (PARTITION BY %s ORDER BY %s DESC NULLS LAST) = 1",
			distinct, p.mergeKeySQL(), sqltext.Name(p.Merge.OrderBy))
	case p.Merge.OnMatch == definition.Keep:
		return fmt.Sprintf("SELECT DISTINCT ON (%s) * FROM (%s)", p.mergeKeySQL(), selectSQL)
	default:
		return distinct
	}
}

// checkMergeKeys refuses incoming rows that lack their key, or that share it with a different row.
func (p *Plan) checkMergeKeys(ctx context.Context, querier engine.Querier) error {
	lacksKey := strings.Join(sqltext.Names(p.Merge.Key), " IS NULL OR ") + " IS NULL"
	counts, err := querier.Ints(ctx, fmt.Sprintf(
		"SELECT count(*) FILTER (%s), count(*) - count(DISTINCT (%s)) FROM incoming", lacksKey, p.mergeKeySQL()))
	if err != nil {
		return err
	}
	keyless, repeated := counts[0], counts[1]
	key := strings.Join(p.Merge.Key, ", ")
	if keyless > 0 {
		return fault.New(fault.Data,
			"%d rows have no %s to be merged by; filter them out, or set them aside with an expectation", keyless, key)
	}
	if repeated > 0 {
		return fault.New(fault.Data, "%d rows differ from another with the same %s; "+
			"name the column that says which is later under `order_by`, or extend the key", repeated, key)
	}
	return nil
}

// dropOutdatedRows drops the incoming rows that are older than the table's, as when an old file is merged again.
func (p *Plan) dropOutdatedRows(ctx context.Context, querier engine.Querier, table string) error {
	if p.Merge.OrderBy == "" || !p.changesOldRows() {
		return nil
	}
	isOlder := fmt.Sprintf("coalesce(incoming.%[1]s < old.%[1]s, old.%[1]s IS NOT NULL)", sqltext.Name(p.Merge.OrderBy))
	return dropIncoming(ctx, querier, table, matchOn(p.Merge.Key, "=")+" AND "+isOlder)
}

// dropIncoming drops the incoming rows for which a FROM item, called `old` in the condition, has a match.
func dropIncoming(ctx context.Context, querier engine.Querier, old, condition string) error {
	return querier.Exec(ctx,
		"CREATE OR REPLACE TEMP TABLE incoming AS FROM incoming ANTI JOIN "+old+" old ON "+condition)
}

// outgoingKeys returns a FROM item, called `incoming`, with the keys whose rows the table loses or closes.
func (p *Plan) outgoingKeys() string {
	switch {
	case !p.Merge.Deletes():
		return "incoming"
	case p.Merge.OnMatch == definition.Keep:
		return deletedKeys + " incoming"
	default:
		return fmt.Sprintf("(SELECT %s FROM incoming UNION FROM %s) incoming", p.mergeKeySQL(), deletedKeys)
	}
}

// rewriteOldFiles returns the table's files with the types that it is to have, and without the rows that the merge
// replaces or deletes. A history closes those rows instead. It writes only the files that change.
func (s *Staged) rewriteOldFiles(
	ctx context.Context,
	querier engine.Querier,
	old []engine.Input,
) ([]tables.DataFile, error) {
	var files []tables.DataFile
	for _, file := range old {
		if file.Table == oldRows {
			continue
		}
		remaining, changes, err := s.remainingRows(ctx, querier, file.Table)
		if err != nil {
			return nil, err
		}
		if !changes && len(s.Plan.retyped) == 0 {
			files = append(files, file.Files...)
			continue
		}
		s.rewroteFiles = true
		s.draft.InPlaceOf(file.Files)
		written, err := querier.Write(ctx, remaining, s.draft.Draft)
		if err != nil {
			return nil, err
		}
		files = append(files, written...)
	}
	return files, nil
}

// remainingRows returns the SELECT of what becomes of a group of the table's files, and whether a merge changes that.
func (s *Staged) remainingRows(
	ctx context.Context, querier engine.Querier, file string,
) (selectSQL string, changes bool, err error) {
	p := s.Plan
	if !p.changesOldRows() {
		return "FROM " + file, false, nil
	}
	joinOutgoing := " JOIN " + p.outgoingKeys() + " ON " + matchOn(p.Merge.Key, "=")
	outgoing, err := querier.Ints(ctx, "SELECT count(*) FROM "+p.currentRows(file)+" old SEMI"+joinOutgoing)
	if err != nil {
		return "", false, err
	}
	if p.KeepsHistory() {
		return s.closeRows(file, joinOutgoing), outgoing[0] > 0, nil
	}
	return "FROM " + file + " old ANTI" + joinOutgoing, outgoing[0] > 0, nil
}

func (p *Plan) mergeKeySQL() string {
	return strings.Join(sqltext.Names(p.Merge.Key), ", ")
}

// matchOn returns the condition that joins the tables `incoming` and `old` on some columns.
func matchOn(columns []string, operator string) string {
	conditions := sqltext.Names(columns)
	for i, name := range conditions {
		conditions[i] = fmt.Sprintf("incoming.%[1]s %[2]s old.%[1]s", name, operator)
	}
	return strings.Join(conditions, " AND ")
}
