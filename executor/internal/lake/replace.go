package lake

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// These bound the files whose rows are held in memory together, where they are not compressed.
const (
	maxBatchBytes = 16 << 20
	maxBatchRows  = 2_000_000
)

// ReplaceEach puts in the place of each of a part's files, in every version, the rows that a SELECT makes of that
// file's. The SELECT reads the part as in OpenPart, and must pass on the column engine.FileNumber.
func (r *Rewrite) ReplaceEach(ctx context.Context, old Part, o engine.Options, selectSQL string) error {
	if len(old.Files) == 0 {
		return nil
	}
	draft, err := r.newDraft(ctx, old.Dataset)
	if err != nil {
		return err
	}
	for _, files := range inBatches(old.Files) {
		session, err := r.lake.OpenPart(ctx, old.With(files...), o)
		if err != nil {
			return err
		}
		err = r.replaceBatch(ctx, session, draft, files, selectSQL)
		if err := errors.Join(err, session.Close()); err != nil {
			return err
		}
	}
	return nil
}

// replaceBatch runs the SELECT once for all the files, since for a small one it takes longer to plan than to run.
func (r *Rewrite) replaceBatch(
	ctx context.Context, session *engine.Session, draft *tables.Draft, files []tables.DataFile, selectSQL string,
) error {
	rows := "(" + selectSQL + ")"
	if len(files) > 1 {
		rows = "sluice_remaining"
		if err := session.Exec(ctx, "CREATE TEMP TABLE "+rows+" AS "+selectSQL); err != nil {
			return err
		}
	}
	for i := range files {
		ofFile := fmt.Sprintf("SELECT * EXCLUDE (%s) FROM %s WHERE %[1]s = %[3]d", engine.FileNumber, rows, i)
		if err := r.replace(ctx, session, draft, files[i:i+1], ofFile); err != nil {
			return err
		}
	}
	return nil
}

// inBatches groups neighbouring small files. A large one is a batch of its own.
func inBatches(files []tables.DataFile) (batches [][]tables.DataFile) {
	var bytes, rows int64
	for _, f := range files {
		bytes += f.Size
		rows += f.Rows
		if len(batches) == 0 || bytes > maxBatchBytes || rows > maxBatchRows {
			batches = append(batches, nil)
			bytes, rows = f.Size, f.Rows
		}
		last := len(batches) - 1
		batches[last] = append(batches[last], f)
	}
	return batches
}

// CountByFile adds up some counts for the rows of a FROM item that meet a condition, and returns the files that have
// such rows. The session must be from OpenPart, and the item must have the column engine.FileNumber.
func (p Part) CountByFile(
	ctx context.Context, session *engine.Session, from, condition string, counts ...string,
) (files []tables.DataFile, totals []int64, err error) {
	selected := engine.FileNumber + "::BIGINT"
	for _, count := range counts {
		selected += ", " + count
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s GROUP BY 1 ORDER BY 1", selected, from, condition)
	totals = make([]int64, len(counts))
	err = session.EachRow(ctx, query, func(row []any) error {
		files = append(files, p.Files[row[0].(int64)])
		for i := range totals {
			totals[i] += row[i+1].(int64)
		}
		return nil
	})
	return files, totals, err
}
