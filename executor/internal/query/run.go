package query

import (
	"context"
	"os"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/worker"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// request is a user's SELECT.
type request struct {
	who policy.Principal
	sql string
	// prepare, if set, is given the statement's first input.
	prepare func(*Input)
	// refusesMasks is set if masked rows are of no use to the caller, who then needs clearance.
	refusesMasks bool
}

// allowed is a SELECT that the gate has allowed, with all that is needed to run it.
type allowed struct {
	engine   *worker.Engine
	options  engine.Options
	sql      string
	columns  []catalog.Column
	approval contract.Approval
}

// answerFunc answers a SELECT, and reports whether it has begun to send the result.
type answerFunc func(allowed) (started bool, err error)

// run has the gate judge a SELECT, and then has it answered. If a commit takes the files away meanwhile, it starts
// over, unless the answer has begun.
func (r *Reader) run(ctx context.Context, q request, answer answerFunc) error {
	e, err := r.Server.takeEngine()
	if err != nil {
		return err
	}
	defer e.Close()
	statement, err := Parse(ctx, e, q.sql)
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
		question := r.question(q.who, statement, inputs)
		if q.refusesMasks {
			question.Inputs = r.PolicyTables(inputs, nil)
		}
		columns, analysis, err := r.analyseAsSeen(ctx, e, question, statement, inputs)
		if err != nil {
			return nil, err
		}
		approval, err := r.authorize(ctx, question, inputs, analysis)
		if err != nil {
			return nil, err
		}
		options, err := r.sessionOptions(ctx, q.who, withSafeConditions(statement, inputs), inputs, analysis)
		if err != nil {
			return Tables(inputs), err
		}
		if err := r.SkipUnneeded(ctx, e, options.Inputs, inputs, analysis); err != nil {
			return nil, err
		}
		a := allowed{engine: e, options: options, sql: statement.SQL, columns: columns, approval: approval}
		started, err := answer(a)
		if started {
			return nil, err
		}
		return Tables(inputs), err
	})
}

// question is what the gate is asked about a SELECT. The caller must apply the masks in the decision.
func (r *Reader) question(who policy.Principal, s Statement, inputs []*Input) policy.Input {
	described := make([]policy.Table, len(inputs))
	for i, input := range inputs {
		described[i] = r.maskableTable(input)
	}
	MarkUsed(described, inputs, lineage.Analysis{}) // until the statement is bound, no column is known to be used
	return policy.Input{
		Action:    "query",
		Principal: who,
		Object:    strings.Join(s.Tables, ", "),
		SQL:       s.Masked,
		Inputs:    described,
	}
}

// analyseAsSeen is like Analyse, with the inputs as the question's principal sees them. It sets their masks, and
// marks the columns in the question that the statement uses.
func (r *Reader) analyseAsSeen(
	ctx context.Context, planner Planner, question policy.Input, s Statement, inputs []*Input,
) ([]catalog.Column, lineage.Analysis, error) {
	if err := r.maskInputs(ctx, question, inputs); err != nil {
		return nil, lineage.Analysis{}, err
	}
	columns, analysis, err := r.Analyse(ctx, planner, s, inputs)
	if err != nil {
		return nil, lineage.Analysis{}, r.denyHiddenColumn(ctx, question, inputs, err)
	}
	MarkUsed(question.Inputs, inputs, analysis)
	return columns, analysis, nil
}

// authorize asks the gate, and records the decision together with which columns are read.
func (r *Reader) authorize(
	ctx context.Context, question policy.Input, inputs []*Input, analysis lineage.Analysis,
) (contract.Approval, error) {
	decision, err := r.Guard.Approve(ctx, question)
	if err != nil {
		return contract.Approval{}, err
	}
	if err := checkMasked(decision, inputs); err != nil {
		return contract.Approval{}, err
	}
	var reads catalog.Change
	RecordReads(&reads, inputs, analysis, access.Read{Principal: question.Principal.Name, Via: "query"})
	if err := r.Guard.Trail.Commit(ctx, reads, decision); err != nil {
		return contract.Approval{}, err
	}
	// A stricter label may hide one of these columns while the result is open.
	for i, in := range inputs {
		if in.Mask != nil {
			question.Inputs[i].Named = usedColumnsOf(in, analysis)
		}
	}
	return contract.Approval{Question: question, Masks: r.masksOf(decision, question.Principal)}, nil
}

func (r *Reader) sessionOptions(
	ctx context.Context, who policy.Principal, s Statement, inputs []*Input, analysis lineage.Analysis,
) (engine.Options, error) {
	located, err := r.EngineInputs(ctx, inputs, s)
	if err != nil {
		return engine.Options{}, err
	}
	user := engineUser(who)
	options := engine.Options{
		Inputs:      located,
		Protected:   AnyProtected(inputs),
		MemoryLimit: r.MemoryLimit,
		User:        &user,
		Unsealed:    r.Server.unsealed,
	}
	if r.MemoryLimit == 0 {
		options.TempDir = os.TempDir()
	}
	directives, err := r.Lake.Directives(ctx)
	if err != nil {
		return engine.Options{}, err
	}
	if err := r.HideErased(ctx, &options, directives, inputs, definition.Retain); err != nil {
		return engine.Options{}, err
	}
	err = r.applyMasks(ctx, &options, s, inputs, analysis)
	return options, err
}

func engineUser(who policy.Principal) engine.User {
	return engine.User{Name: who.Name, Attributes: who.Attributes}
}

// stream opens the inputs, calls begin, and passes on the rows. It reports whether it has called begin.
func (a allowed) stream(ctx context.Context, begin func() error, row func([]any) error) (started bool, err error) {
	job, err := engine.NewJob(ctx, a.options, a.sql, a.columns)
	if err != nil {
		return false, err
	}
	defer job.Inputs.Close() //nolint:errcheck // they are only read
	if err := begin(); err != nil {
		return true, err
	}
	return true, a.engine.Query(ctx, job, row)
}

// eachRow is stream for a caller that needs only the rows.
func (a allowed) eachRow(ctx context.Context, row func([]any) error) error {
	_, err := a.stream(ctx, func() error { return nil }, row)
	return err
}
