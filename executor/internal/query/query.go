// Package query reads tables through the gate. It parses and binds a statement, has the gate judge it, and opens its
// inputs without the rows of erased people. Users' queries go this way, and steps use the same parts for their SQL.
package query

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// Reader reads a lake's tables under one version of the project's rules.
type Reader struct {
	Lake       *lake.Lake
	Definition *definition.Project
	Guard      *access.Guard
	// MemoryLimit, if set, is the most bytes that a user's query may take. It then never spills to disk.
	MemoryLimit int64
}

// Query runs one SELECT over the tables that the principal may read.
func (r *Reader) Query(ctx context.Context, who policy.Principal, sql string, rows contract.Rows) error {
	return r.queryRows(ctx, request{who: who, sql: sql}, rows)
}

// RowsSince is a query for the rows that a table has gained after a version. It sets upTo to the version that it reads.
func (r *Reader) RowsSince(
	ctx context.Context, who policy.Principal, table string, version int64, upTo *int64, rows contract.Rows,
) error {
	name, err := r.Definition.TableName(table)
	if err != nil {
		return err
	}
	return r.QueryTable(ctx, who, name, rows, func(input *Input) {
		input.Increment = &Increment{After: version}
		*upTo = input.Version
	})
}

// QueryTable is a query for a table's rows. Before the table is read, prepare may look at it and set its Increment.
func (r *Reader) QueryTable(
	ctx context.Context, who policy.Principal, table string, rows contract.Rows, prepare func(*Input),
) error {
	return r.queryRows(ctx, request{who: who, sql: "FROM " + sqltext.Table(table), prepare: prepare}, rows)
}

// request is a user's SELECT.
type request struct {
	who policy.Principal
	sql string
	// prepare, if set, is given the statement's first input.
	prepare func(*Input)
}

// answerFunc runs a statement that the gate has allowed, and reports whether it has begun to send the result.
type answerFunc func(o engine.Options, sql string) (started bool, err error)

func (r *Reader) queryRows(ctx context.Context, q request, rows contract.Rows) error {
	return r.run(ctx, q, func(o engine.Options, sql string) (started bool, err error) {
		header := func(columns []catalog.Column) error {
			started = true
			return rows.Header(withDistinctNames(columns))
		}
		err = engine.WithSession(ctx, o, func(session *engine.Session) error {
			return session.Query(ctx, sql, header, rows.Row)
		})
		return started, err
	})
}

// run has the gate judge a SELECT, and then has it answered. If a commit takes the files away meanwhile, it starts
// over, unless the answer has begun.
func (r *Reader) run(ctx context.Context, q request, answer answerFunc) error {
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	statement, err := Parse(ctx, planner, q.sql)
	if err != nil {
		return err
	}
	return r.Lake.Retry(ctx, func() ([]*lake.Table, error) {
		inputs, err := r.Inputs(ctx, statement.Tables, nil)
		if err != nil {
			return nil, err
		}
		if q.prepare != nil {
			q.prepare(inputs[0])
		}
		_, analysis, err := r.Analyse(ctx, planner, statement, inputs)
		if err != nil {
			return nil, err
		}
		if err := r.authorize(ctx, q.who, statement, inputs, analysis); err != nil {
			return nil, err
		}
		options, err := r.sessionOptions(ctx, statement, inputs)
		if err != nil {
			return Tables(inputs), err
		}
		SkipUnusedBlobs(options.Inputs, analysis)
		started, err := answer(options, statement.SQL)
		if started {
			return nil, err
		}
		return Tables(inputs), err
	})
}

// authorize asks the gate, and records the decision together with which columns are read.
func (r *Reader) authorize(
	ctx context.Context, who policy.Principal, s Statement, inputs []*Input, analysis lineage.Analysis,
) error {
	var reads catalog.Change
	RecordReads(&reads, inputs, analysis, access.Read{Principal: who.Name, Via: "query"})
	return r.Guard.Commit(ctx, policy.Input{
		Action:    "query",
		Principal: who,
		Object:    strings.Join(s.Tables, ", "),
		SQL:       s.Masked,
		Inputs:    r.PolicyTables(inputs, nil),
	}, reads)
}

func (r *Reader) sessionOptions(ctx context.Context, s Statement, inputs []*Input) (engine.Options, error) {
	located, err := r.EngineInputs(ctx, inputs, s)
	if err != nil {
		return engine.Options{}, err
	}
	options := engine.Options{Inputs: located, Protected: AnyProtected(inputs), MemoryLimit: r.MemoryLimit}
	if r.MemoryLimit == 0 {
		options.TempDir = os.TempDir()
	}
	directives, err := r.Lake.Directives(ctx)
	if err != nil {
		return engine.Options{}, err
	}
	err = r.HideErased(ctx, &options, directives, inputs, definition.Retain)
	return options, err
}

// withDistinctNames numbers repeated names, as in id and id_1, so that a row can be a JSON object.
func withDistinctNames(columns []catalog.Column) []catalog.Column {
	taken := map[string]bool{}
	for _, c := range columns {
		taken[c.Name] = true
	}
	seen := map[string]bool{}
	for i, c := range columns {
		for n := 1; seen[c.Name] && taken[columns[i].Name]; n++ {
			columns[i].Name = fmt.Sprintf("%s_%d", c.Name, n)
		}
		seen[c.Name] = true
		taken[columns[i].Name] = true
	}
	return columns
}
