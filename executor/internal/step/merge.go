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

// oldRows is what a merge's session calls its table. With a number after it, it is one of the table's files.
const oldRows = "sluice_old.rows"

// replacesRows reports whether the step is a merge whose rows take the place of the table's rows with the same key.
func (p *Plan) replacesRows() bool {
	return p.Mode == "merge" && p.Merge.OnMatch == definition.Update && p.Previous.Exists()
}

// rewritesFiles reports whether the step may put new files in the place of some that the table has.
func (p *Plan) rewritesFiles() bool {
	return p.replacesRows() || len(p.retyped) > 0
}

// oldInputs returns the rows that the table has already, with the types that it is to have, as far as the step needs
// them. A merge that replaces no row reads the table whole. A step that rewrites files gets one input for each file,
// so that the files which it does not change stay as they are.
func (p *Plan) oldInputs(ctx context.Context) ([]engine.Input, error) {
	readsWhole := p.Mode == "merge" && p.Previous.Exists() && !p.replacesRows()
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
	if readsWhole {
		inputs = append(inputs, whole)
	}
	if !p.rewritesFiles() {
		return inputs, nil
	}
	for i := range whole.Files {
		file := whole
		file.Table = fmt.Sprint(oldRows, i)
		file.Files = whole.Files[i : i+1]
		inputs = append(inputs, file)
	}
	return inputs, nil
}

// rowsToMerge stores one row for each key in the table `incoming`, and returns the SELECT of the rows to add.
func (p *Plan) rowsToMerge(
	ctx context.Context, querier engine.Querier, selectSQL string, old []engine.Input,
) (string, error) {
	if err := querier.Exec(ctx, "CREATE TEMP TABLE incoming AS "+p.latestRowPerKey(selectSQL)); err != nil {
		return "", err
	}
	if err := p.checkMergeKeys(ctx, querier); err != nil {
		return "", err
	}
	switch {
	case !p.Previous.Exists():
		return "FROM incoming", nil
	case p.replacesRows():
		return "FROM incoming", p.dropOutdatedRows(ctx, querier, old)
	case p.Merge.OnMatch == definition.Keep:
		return "FROM incoming ANTI JOIN " + oldRows + " old ON " + matchOn(p.Merge.Key, "="), nil
	}
	// A vault's satellite gains a row only if that differs from the latest one with its key.
	compared := slices.DeleteFunc(p.Output.ColumnNames(), func(name string) bool {
		return name == definition.LoadTime || name == definition.RecordSource
	})
	latest := fmt.Sprintf("FROM %s QUALIFY row_number() OVER (PARTITION BY %s ORDER BY %s DESC) = 1",
		oldRows, p.mergeKeySQL(), definition.LoadTime)
	return "FROM incoming ANTI JOIN (" + latest + ") old ON " + matchOn(compared, "IS NOT DISTINCT FROM"), nil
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
func (p *Plan) dropOutdatedRows(ctx context.Context, querier engine.Querier, old []engine.Input) error {
	if p.Merge.OrderBy == "" || len(old) == 0 {
		return nil
	}
	files := make([]string, len(old))
	for i, file := range old {
		files[i] = "FROM " + file.Table
	}
	isOlder := fmt.Sprintf("coalesce(incoming.%[1]s < old.%[1]s, old.%[1]s IS NOT NULL)", sqltext.Name(p.Merge.OrderBy))
	return querier.Exec(ctx, fmt.Sprintf(
		"CREATE OR REPLACE TEMP TABLE incoming AS FROM incoming ANTI JOIN (%s) old ON %s AND %s",
		strings.Join(files, " UNION ALL "), matchOn(p.Merge.Key, "="), isOlder))
}

// rewriteOldFiles returns the table's files with the types that it is to have, and without the rows that incoming rows
// replace. It writes only the files that change.
func (s *Staged) rewriteOldFiles(
	ctx context.Context,
	querier engine.Querier,
	old []engine.Input,
) ([]tables.DataFile, error) {
	p := s.Plan
	joinIncoming := " JOIN incoming ON " + matchOn(p.Merge.Key, "=")
	var files []tables.DataFile
	for _, file := range old {
		if file.Table == oldRows {
			continue
		}
		remaining := "FROM " + file.Table
		changes := len(p.retyped) > 0
		if p.replacesRows() {
			replaced, err := querier.Ints(ctx, "SELECT count(*) FROM "+file.Table+" old SEMI"+joinIncoming)
			if err != nil {
				return nil, err
			}
			remaining += " old ANTI" + joinIncoming
			changes = changes || replaced[0] > 0
		}
		if !changes {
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
