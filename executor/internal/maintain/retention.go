package maintain

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// expire removes the rows that are past a table's retention from every version, and the versions that are past its
// history.
func (j *job) expire(ctx context.Context, name string) (contract.MaintainedTable, error) {
	done := contract.MaintainedTable{Table: name}
	retention := j.definition.Retention(name)
	history := j.historyOf(name)
	if history == 0 {
		return done, nil
	}
	err := j.lake.Rewrite(ctx, j.gate, name, func(r *lake.Rewrite) (_ *policy.Input, err error) {
		// The last version that is older than the history stays, since it was still current at that time.
		var oldestKept int64
		for _, v := range r.Versions {
			if time.Since(v.Updated) > history {
				oldestKept = v.Version
			}
		}
		done.VersionsExpired = r.DropVersionsBefore(oldestKept)
		if done.RowsExpired, err = j.expireRows(ctx, r, retention); err != nil {
			return nil, err
		}
		if done.VersionsExpired == 0 && r.FilesRemoved() == 0 {
			return nil, nil
		}
		if done.RowsExpired > 0 {
			noteLostRows(r, retention)
		}
		return j.policyInput(), nil
	})
	return done, err
}

// historyOf returns how long a table keeps a version that was replaced, or 0 if that is not limited.
func (j *job) historyOf(name string) time.Duration {
	history := j.definition.Tables[name].History
	if keep := j.definition.Retention(name).Keep; keep > 0 {
		return min(cmp.Or(history, keep), keep)
	}
	return history
}

// noteLostRows decides what a table's readers make of its expired rows. They run again if it has lost some of them.
// But an overwritten table expires as a whole, and that must not empty what was made from it.
func noteLostRows(r *lake.Rewrite, retention definition.Retention) {
	isOverwritten := r.Previous.Memory.Basis != ""
	if isOverwritten && retention.Column == "" {
		r.Next.Emptied = lake.EmptiedExpired
	} else {
		r.Next.Memory.Stamp = lake.NewID(time.Now().UTC())
	}
}

// expireRows takes the expired rows out of the versions that stay, and returns how many the current one loses.
func (j *job) expireRows(ctx context.Context, r *lake.Rewrite, retention definition.Retention) (int64, error) {
	if retention.Keep == 0 {
		return 0, nil
	}
	parts, err := j.lake.Parts(ctx, r.Kept()...)
	if err != nil {
		return 0, err
	}
	var total int64
	for _, part := range parts {
		var rows int64
		if retention.Column == "" {
			rows = expireByFile(r, part, retention)
		} else if rows, err = j.expireByColumn(ctx, r, part, retention); err != nil {
			return 0, err
		}
		if part.Current {
			total += rows
		}
	}
	return total, nil
}

// expireByFile goes by when each file was written.
func expireByFile(r *lake.Rewrite, part lake.Part, retention definition.Retention) (rows int64) {
	for _, f := range part.Files {
		if time.Since(f.Written()) > retention.Keep {
			r.DropFile(f)
			rows += f.Rows
		}
	}
	return rows
}

// expireByColumn goes by a date in each row, and writes the files that have expired rows again.
func (j *job) expireByColumn(
	ctx context.Context, r *lake.Rewrite, part lake.Part, retention definition.Retention,
) (int64, error) {
	isExpired, err := query.IsExpired(part.Relation, retention)
	switch {
	case err != nil && !part.Current:
		return 0, nil // the version is from before the column, and goes when it is old
	case part.Anonymized:
		return 0, fault.Invalidf("a retention by column would shrink the groups of %s; give it no column", part.Name)
	case err != nil:
		return 0, err
	}
	session, err := j.lake.OpenPart(ctx, part, engine.Options{})
	if err != nil {
		return 0, err
	}
	files, counts, err := part.CountByFile(ctx, session, "("+part.From()+")", isExpired, "count(*)")
	if err := errors.Join(err, session.Close()); err != nil {
		return 0, err
	}
	return counts[0], r.ReplaceEach(ctx, part.With(files...), engine.Options{}, part.From()+" WHERE NOT "+isExpired)
}
