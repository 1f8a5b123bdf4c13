package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// oldRows is what a merge's session calls its table or, with a number after it, one of its files.
const oldRows = "sluice_old.rows"

func (p *plan) replacesRows() bool {
	return p.Mode == "merge" && p.Merge.OnMatch == definition.Update && p.previous.exists()
}

// rewritesFiles reports whether the step puts other files in the place of some that the table has.
func (p *plan) rewritesFiles() bool { return p.replacesRows() || len(p.retyped) > 0 }

// oldInputs returns the table that is added to, with the types that it is to have. A merge that replaces no row
// reads it whole. To be rewritten it is read file by file, so that the other files stay as they are.
func (r *run) oldInputs(ctx context.Context, p *plan) (inputs []engine.Input, err error) {
	whole, err := r.filesAs(ctx, p.previous.Dataset)
	if err != nil {
		return nil, err
	}
	whole.Table, whole.Columns = oldRows, p.output.Columns
	whole.Evolved = whole.Evolved || len(p.output.Columns) > len(p.previous.Columns)
	if p.Mode == "merge" && !p.replacesRows() {
		inputs = append(inputs, whole)
	}
	if !p.rewritesFiles() {
		return inputs, nil
	}
	for i := range whole.Files {
		one := whole
		one.Table, one.Files = fmt.Sprint(oldRows, i), whole.Files[i:i+1]
		inputs = append(inputs, one)
	}
	return inputs, nil
}

func same(columns []string, operator string) string {
	parts := nameList(columns)
	for i, name := range parts {
		parts[i] = fmt.Sprintf("incoming.%[1]s %[2]s old.%[1]s", name, operator)
	}
	return strings.Join(parts, " AND ")
}

// incoming holds one row for each key, and returns the query for those to add.
func (p *plan) incoming(
	ctx context.Context,
	session engine.Runner,
	query string,
	old []engine.Input,
	now time.Time,
) (string, error) {
	if p.Merge.Stamped {
		query = fmt.Sprintf(
			"SELECT * REPLACE (make_timestamptz(%d) AS %s) FROM (%s)",
			now.UnixMicro(),
			definition.LoadTime,
			query,
		)
	}
	key, rows := strings.Join(nameList(p.Merge.Key), ", "), "SELECT DISTINCT * FROM ("+query+")"
	if p.Merge.OnMatch == definition.Keep {
		rows = fmt.Sprintf("SELECT DISTINCT ON (%s) * FROM (%s)", key, query)
	}
	if p.Merge.OrderBy != "" {
		rows = fmt.Sprintf(
			"FROM (SELECT DISTINCT * FROM (%s)) QUALIFY rank() OVER (PARTITION BY %s ORDER BY %s DESC NULLS LAST) = 1",
			query,
			key,
			sqltext.Name(p.Merge.OrderBy),
		)
	}
	if err := session.Exec(ctx, "CREATE TEMP TABLE incoming AS "+rows); err != nil {
		return "", err
	}
	flaws, err := session.Ints(
		ctx,
		fmt.Sprintf("SELECT count(*) FILTER (%s IS NULL), count(*) - count(DISTINCT (%s)) FROM incoming",
			strings.Join(nameList(p.Merge.Key), " IS NULL OR "), key),
	)
	switch {
	case err != nil:
		return "", err
	case flaws[0] > 0:
		return "", fault.New(
			fault.Data,
			"%d rows have no %s to be merged by; filter them out, or set them aside with an expectation",
			flaws[0],
			strings.Join(p.Merge.Key, ", "),
		)
	case flaws[1] > 0:
		return "", fault.New(
			fault.Data,
			"%d rows differ from another with the same %s; name the column that says which is later under `order_by`, or extend the key",
			flaws[1],
			strings.Join(p.Merge.Key, ", "),
		)
	case !p.previous.exists():
		return "FROM incoming", nil
	case p.replacesRows():
		return "FROM incoming", p.dropOutdated(ctx, session, old)
	case p.Merge.OnMatch == definition.Keep:
		return "FROM incoming ANTI JOIN " + oldRows + " old ON " + same(p.Merge.Key, "="), nil
	}
	compared := slices.DeleteFunc(
		p.output.ColumnNames(),
		func(name string) bool { return name == definition.LoadTime || name == definition.RecordSource },
	)
	return fmt.Sprintf(
		"FROM incoming ANTI JOIN (FROM %s QUALIFY row_number() OVER (PARTITION BY %s ORDER BY %s DESC) = 1) old ON %s",
		oldRows,
		key,
		definition.LoadTime,
		same(compared, "IS NOT DISTINCT FROM"),
	), nil
}

// dropOutdated leaves out the incoming rows that are earlier than the table's, such as those of an old file that is merged again.
func (p *plan) dropOutdated(ctx context.Context, session engine.Runner, old []engine.Input) error {
	if p.Merge.OrderBy == "" || len(old) == 0 {
		return nil
	}
	return session.Exec(
		ctx,
		fmt.Sprintf(
			"CREATE OR REPLACE TEMP TABLE incoming AS FROM incoming ANTI JOIN %s old ON %s AND coalesce(incoming.%[3]s < old.%[3]s, old.%[3]s IS NOT NULL)",
			together(old),
			same(p.Merge.Key, "="),
			sqltext.Name(p.Merge.OrderBy),
		),
	)
}

// together returns a FROM item with the rows of all the old files.
func together(old []engine.Input) string {
	selects := make([]string, len(old))
	for i, file := range old {
		selects[i] = "FROM " + file.Table
	}
	return "(" + strings.Join(selects, " UNION ALL ") + ")"
}

// survivors returns the table's files with the types that it is to have, and without the rows that the incoming ones replace.
func (s *staged) survivors(
	ctx context.Context,
	session engine.Runner,
	old []engine.Input,
) (files []tables.DataFile, err error) {
	matching := " JOIN incoming ON " + same(s.plan.Merge.Key, "=")
	for _, file := range old {
		if file.Table == oldRows {
			continue
		}
		query, changes := "FROM "+file.Table, len(s.plan.retyped) > 0
		if s.plan.replacesRows() {
			hits, err := session.Ints(ctx, "SELECT count(*) "+query+" old SEMI"+matching)
			if err != nil {
				return nil, err
			}
			query, changes = query+" old ANTI"+matching, changes || hits[0] > 0
		}
		rest := file.Files
		if changes {
			s.draft.InPlaceOf(file.Files)
			s.replaced = true
			if rest, err = session.Write(ctx, query, s.draft); err != nil {
				return nil, err
			}
		}
		files = append(files, rest...)
	}
	return files, nil
}
