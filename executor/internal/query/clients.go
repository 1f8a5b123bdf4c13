package query

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// This file has what SQL clients need beyond Query: they prepare statements, keep results open, and list tables.

// Stream is like Query, for a result that may stay open for long.
func (r *Reader) Stream(ctx context.Context, who policy.Principal, sql string, rows contract.RowStream) error {
	return r.run(ctx, request{who: who, sql: sql}, func(a allowed) (started bool, err error) {
		begin := func() error { return rows.Begin(a.columns, a.approval) }
		return a.stream(ctx, begin, rows.Row)
	})
}

// Recheck asks the gate again about a query that it has allowed, with the principal and the tables as they are now.
// It records only a denial.
func (r *Reader) Recheck(ctx context.Context, who policy.Principal, approval contract.Approval) error {
	question := approval.Question
	names := make([]string, len(question.Inputs))
	for i, table := range question.Inputs {
		names[i] = table.Name
	}
	current, err := r.Lake.Tables(ctx, names...)
	if err != nil {
		return err
	}
	question.Principal = who
	question.Inputs = nil
	for _, table := range current {
		question.Inputs = append(question.Inputs, r.Guard.Input(table.Dataset))
	}
	return r.Guard.Check(ctx, question)
}

// Describe returns the columns that a query would give, if the gate would allow it. It records only a denial.
func (r *Reader) Describe(ctx context.Context, who policy.Principal, sql string) ([]catalog.Column, error) {
	e, err := r.takeEngine()
	if err != nil {
		return nil, err
	}
	defer e.Close()
	statement, err := Parse(ctx, e, sql)
	if err != nil {
		return nil, err
	}
	inputs, err := r.Inputs(ctx, statement.Tables, nil)
	if err != nil {
		return nil, err
	}
	columns, _, err := r.Analyse(ctx, e, statement, inputs)
	if err != nil {
		return nil, err
	}
	return columns, r.Guard.Check(ctx, r.question(who, statement, inputs))
}

// ParameterTypes is like Describe, for the types of a query's $1, $2 and so on. A type that the query leaves open is "".
func (r *Reader) ParameterTypes(ctx context.Context, who policy.Principal, sql string) ([]string, error) {
	e, err := r.takeEngine()
	if err != nil {
		return nil, err
	}
	defer e.Close()
	statement, err := parseWith(ctx, e.ParseWithParameters, sql)
	if err != nil {
		return nil, err
	}
	inputs, err := r.Inputs(ctx, statement.Tables, nil)
	if err != nil {
		return nil, err
	}
	binding, err := r.binding(ctx, statement, inputs)
	if err != nil {
		return nil, err
	}
	if err := r.Guard.Check(ctx, r.question(who, statement, inputs)); err != nil {
		return nil, err
	}
	return e.ParameterTypes(ctx, binding)
}

// StreamScratch is like Stream, over made-up tables. To the gate it is a query that reads none of the lake's.
func (r *Reader) StreamScratch(
	ctx context.Context, who policy.Principal, q contract.ScratchQuery, rows contract.RowStream,
) error {
	e, err := r.takeEngine()
	if err != nil {
		return err
	}
	defer e.Close()
	statement, err := parseWith(ctx, e.ParseScratch, q.SQL)
	if err != nil {
		return err
	}
	question := r.question(who, statement, nil)
	if err := r.Guard.Commit(ctx, question, catalog.Change{}); err != nil {
		return err
	}
	job := engine.Job{SQL: statement.SQL, User: engineUser(who), MemoryLimit: r.MemoryLimit}
	if job.Columns, err = e.DescribeScratch(ctx, q.Setup, job); err != nil {
		return err
	}
	if err := rows.Begin(job.Columns, contract.Approval{Question: question}); err != nil {
		return err
	}
	return explainLongRow(e.QueryScratch(ctx, q.Setup, job, rows.Row))
}

// Readable returns the tables and views that the gate would let a principal query, with the columns that they would see.
// It records nothing, and the caller must have asked whether they may read metadata.
func (r *Reader) Readable(ctx context.Context, who policy.Principal) (readable []catalog.Dataset, err error) {
	err = r.Lake.EachTable(ctx, func(table *lake.Table) error {
		if table.Kind != catalog.Table {
			return nil
		}
		statement := Statement{Statement: engine.Statement{Tables: []string{table.Name}}}
		decision, err := r.Guard.Judge(ctx, r.question(who, statement, []*Input{{Table: *table}}))
		if decision.Allowed {
			readable = append(readable, table.Dataset)
		}
		return err
	})
	return readable, err
}
