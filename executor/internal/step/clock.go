package step

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// An expectation such as `loaded > now() - INTERVAL 1 DAY` starts to fail exactly when nothing changes. So a step that
// has nothing new to write checks those expectations again, on the rows that it wrote last. If its table does not
// have those rows as the expectation saw them, an overwrite runs again instead.

// mayReadClock matches all SQL that reads the clock, and spares most other SQL a look at its syntax tree.
var mayReadClock = regexp.MustCompile(`(?i)now|today|current_|localtime|transaction_timestamp|\bag[eo]\b`)

// readsClock reports whether the result of a SELECT depends on when it runs.
func (p *Plan) readsClock(ctx context.Context, selectSQL string) (bool, error) {
	if !mayReadClock.MatchString(selectSQL) {
		return false, nil
	}
	tree, err := p.Run.Planner.Tree(ctx, selectSQL)
	return tree.ReadsClock(), err
}

func (p *Plan) isTimed(e definition.Expectation) bool {
	return slices.Contains(p.timedExpectations, slices.Index(p.Expectations, e))
}

// mustRunForClock reports whether only running again can tell what has become of the step's expectations.
func (p *Plan) mustRunForClock() bool {
	if len(p.timedExpectations) == 0 || p.Previous.Emptied == lake.EmptiedExpired {
		return false
	}
	if input := p.emptiedInput(); input != nil && input.Emptied == lake.EmptiedExpired {
		return false // the step would lose what it has made of that input's rows
	}
	choosesRows := slices.ContainsFunc(p.timedExpectations, func(i int) bool { return removesRows(p.Expectations[i]) })
	return choosesRows || !p.storesCheckedRows()
}

// storesCheckedRows reports whether the table has the step's rows as its expectations saw them.
func (p *Plan) storesCheckedRows() bool {
	return p.Anonymize == nil && p.Sink == nil && p.Previous.Emptied == ""
}

// checkAgainstClock checks the expectations that read the clock for a step that writes nothing.
func (p *Plan) checkAgainstClock(ctx context.Context, report *Report) error {
	var expectations []definition.Expectation
	counts := "count(*)"
	for _, i := range p.timedExpectations {
		if !removesRows(p.Expectations[i]) {
			expectations = append(expectations, p.Expectations[i])
			counts += ", count(*) FILTER (" + p.failsExpectation[i] + ")"
		}
	}
	if len(expectations) == 0 || p.Main() != p.To {
		return nil
	}
	if !p.storesCheckedRows() {
		report.Notes = append(report.Notes, "its expectations on the time wait for new rows, since "+p.To+
			" does not have the last ones as they were checked; `freshness` under `tables` does not wait")
		return nil
	}
	latest, err := p.lastWrittenRows(ctx)
	if err != nil {
		return err
	}
	counted, err := p.Run.Lake.Ints(ctx, latest, engine.Options{}, fmt.Sprintf("SELECT %s %s", counts, latest.From()))
	if err != nil {
		return err
	}
	rows, failed := counted[0], counted[1:]
	if slices.ContainsFunc(latest.Files, spansVersions) {
		// Compaction has put earlier rows among the last ones. Only if all of them fail is it certain that those do.
		for i := range failed {
			if failed[i] < rows {
				failed[i] = 0
			}
		}
	}
	report.Expectations, err = p.judgeExpectations(expectations, rows, failed)
	return err
}

func spansVersions(f tables.DataFile) bool {
	first, last := f.Versions()
	return first < last
}

// lastWrittenRows returns the files of the last version that brought the table rows.
func (p *Plan) lastWrittenRows(ctx context.Context) (lake.Part, error) {
	whole, err := p.Run.Lake.EngineInput(ctx, p.Previous.Dataset)
	var newest int64
	for _, f := range whole.Files {
		_, last := f.Versions()
		newest = max(newest, last)
	}
	isEarlier := func(f tables.DataFile) bool {
		_, last := f.Versions()
		return last < newest
	}
	return lake.Part{Dataset: p.Previous.Dataset, Files: slices.DeleteFunc(whole.Files, isEarlier)}, err
}

// noteClockInSQL tells that an unchanged step's rows are as of its last run.
func (p *Plan) noteClockInSQL(ctx context.Context, report *Report) error {
	if p.Mode != "overwrite" || p.Main() != p.To {
		return nil
	}
	reads, err := p.readsClock(ctx, p.Statement.SQL)
	if reads {
		report.Notes = append(report.Notes,
			"its sql reads the clock, and its rows are as of its last run; --full computes them again")
	}
	return err
}
