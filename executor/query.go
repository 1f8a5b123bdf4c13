package executor

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// Rows receives a query's result. Its columns have distinct names, and its values are ready for encoding/json.
type Rows interface {
	Header(columns []catalog.Column) error
	Row(values []any) error
}

// Query runs one SELECT over the tables that the principal may read.
func (p *Project) Query(ctx context.Context, who policy.Principal, sql string, rows Rows) error {
	return p.queryRows(ctx, who, sql, nil, rows)
}

// RowsSince is a query for the rows that a table has been given after a version. It sets upTo to the version that it reads.
func (p lakeView) RowsSince(
	ctx context.Context,
	who policy.Principal,
	name string,
	version int64,
	upTo *int64,
	rows contract.Rows,
) error {
	name, err := p.definition.TableName(name)
	if err != nil {
		return err
	}
	return p.queryRows(
		ctx,
		who,
		"FROM "+sqltext.Table(name),
		func(t *table) { t.increment, *upTo = &increment{after: version}, t.Version },
		rows,
	)
}

func (p *Project) queryRows(
	ctx context.Context,
	who policy.Principal,
	sql string,
	narrow func(*table),
	rows Rows,
) error {
	return p.query(ctx, who, sql, narrow, func(o engine.Options, sql string) (started bool, err error) {
		err = inSession(ctx, o, func(session *engine.Session) error {
			return session.Query(ctx, sql, func(columns []catalog.Column) error {
				started = true
				return rows.Header(distinctlyNamed(columns))
			}, rows.Row)
		})
		return started, err
	})
}

// query has the gate judge a SELECT, and then has it answered. It starts over after a failure, unless the answer has started.
func (p *Project) query(
	ctx context.Context,
	who policy.Principal,
	sql string,
	narrow func(*table),
	answer func(o engine.Options, sql string) (started bool, err error),
) error {
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	statement, err := parse(ctx, planner, sql)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		inputs, err := p.readInputs(ctx, nil, 0, statement.Tables)
		if err != nil {
			return err
		}
		if narrow != nil {
			narrow(inputs[0])
		}
		_, analysis, err := p.analyse(ctx, planner, statement, inputs)
		if err != nil {
			return err
		}
		var reads catalog.Change
		noteReads(&reads, inputs, analysis, access.Read{Principal: who.Name, Via: "query"})
		input := policy.Input{
			Action:    "query",
			Principal: who,
			Object:    strings.Join(statement.Tables, ", "),
			SQL:       statement.Masked,
			Inputs:    p.asInputs(inputs, nil),
		}
		if err := p.guard.Commit(ctx, input, reads); err != nil {
			return err
		}
		started := false
		o, err := p.queryOptions(ctx, statement, inputs)
		if err == nil {
			spareBlobs(o.Inputs, analysis)
			started, err = answer(o, statement.SQL)
		}
		// A commit in the meantime may have taken the files away.
		if err == nil || started || attempt == maxAttempts || !p.moved(ctx, inputs) {
			return err
		}
	}
}

func (p *Project) queryOptions(ctx context.Context, s statement, inputs []*table) (engine.Options, error) {
	located, err := p.engineInputs(ctx, inputs, s)
	if err != nil {
		return engine.Options{}, err
	}
	o := engine.Options{Inputs: located, Protected: anyProtected(inputs), MemoryLimit: p.queryMemory}
	if o.MemoryLimit == 0 {
		o.TempDir = os.TempDir()
	}
	d, err := p.readDirectives(ctx)
	if err == nil {
		_, err = p.screenInputs(ctx, &o, d, inputs, definition.Retain)
	}
	return o, err
}

func inSession(ctx context.Context, o engine.Options, do func(*engine.Session) error) error {
	session, err := engine.Open(ctx, o)
	if err != nil {
		return err
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	return do(session)
}

// distinctlyNamed numbers repeated names, as in id and id_1, so that a row can be a JSON object.
func distinctlyNamed(columns []catalog.Column) []catalog.Column {
	taken, seen := map[string]bool{}, map[string]bool{}
	for _, c := range columns {
		taken[c.Name] = true
	}
	for i, c := range columns {
		for n := 1; seen[c.Name] && taken[columns[i].Name]; n++ {
			columns[i].Name = fmt.Sprintf("%s_%d", c.Name, n)
		}
		seen[c.Name], taken[columns[i].Name] = true, true
	}
	return columns
}
