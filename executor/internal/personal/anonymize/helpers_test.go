package anonymize

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/personal/measure"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// classes labels a query's columns by their names. Any other is public, and id is the subject.
var classes = map[string]catalog.Class{
	"id": catalog.Identifier, "email": catalog.Identifier, "zip": catalog.Quasi, "age": catalog.Quasi,
	"illness": catalog.Sensitive, "pay": catalog.Sensitive,
}

var pseudonymKeys = map[string][]byte{"raw.t": []byte("the table's key"), "research": []byte("a shared key")}

var sharedPlanner = sync.OnceValues(func() (*engine.Planner, error) { return engine.NewPlanner(context.Background()) })

// step is an anonymize block over a query, with levels.csv holding the hierarchy.
type step struct {
	block, query, hierarchy string
	release                 bool
}

type outcome struct {
	output   catalog.Relation
	rows     []string // as JSON without the brackets, in the order that they are written
	measured *policy.Measured
	report   *catalog.Release
	hints    []string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s step) bind(t *testing.T) (*Plan, error) {
	t.Helper()
	dir := t.TempDir()
	yaml := "version: 1\npipelines: {p: {steps: [{sql: select 1, to: raw.t, anonymize: {" + s.block + "}}]}}"
	must(t, os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(yaml), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "levels.csv"), []byte(s.hierarchy), 0o644))
	project, err := definition.Load(dir)
	must(t, err)
	planner, err := sharedPlanner()
	must(t, err)
	_, columns, err := planner.Bind(t.Context(), s.query)
	must(t, err)
	for i, c := range columns {
		columns[i].Type, err = coltype.Stored(c.Type)
		must(t, err)
		columns[i].Classes = []catalog.Class{catalog.Public}
		if class, ok := classes[c.Name]; ok {
			columns[i].Classes = []catalog.Class{class}
		}
		if c.Name == "id" {
			columns[i].Subject = "person"
		}
	}
	return Bind(project.Pipelines[0].Steps[0].Anonymize, catalog.Relation{Name: "raw.t", Columns: columns}, Options{
		Release: s.release, Dir: dir,
		TypeOf: func(expression string, over []catalog.Column) (string, error) {
			return planner.TypeOf(t.Context(), expression, over)
		},
	})
}

func (s step) try(t *testing.T) (outcome, error) {
	t.Helper()
	plan, err := s.bind(t)
	if err == nil {
		err = plan.Prepare(nil)
	}
	if err != nil {
		return outcome{}, err
	}
	session, err := engine.Open(t.Context(), engine.Options{PseudonymKeys: pseudonymKeys})
	must(t, err)
	defer func() { must(t, session.Close()) }()
	if _, err := plan.Stage(t.Context(), session, s.query); err != nil {
		return outcome{}, err
	}
	o := outcome{output: plan.Output()}
	if s.release {
		o.measured, err = measure.Of(t.Context(), session, plan.ToMeasure())
		must(t, err)
		o.report, err = plan.Report(t.Context(), session, o.measured)
		must(t, err)
		o.hints = plan.Hints(o.measured.Anonymity)
	}
	err = session.Query(t.Context(), plan.Select(), func([]catalog.Column) error { return nil }, func(row []any) error {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		err := encoder.Encode(row)
		o.rows = append(o.rows, strings.TrimSuffix(strings.TrimPrefix(text.String(), "["), "]\n"))
		return err
	})
	return o, err
}

// want runs the step and compares its rows, in any order.
func (s step) want(t *testing.T, rows ...string) outcome {
	t.Helper()
	o, err := s.try(t)
	must(t, err)
	if got := slices.Sorted(slices.Values(o.rows)); !slices.Equal(got, slices.Sorted(slices.Values(rows))) {
		t.Errorf("%s\n got %s\nwant %s", s.block, strings.Join(got, " | "), strings.Join(rows, " | "))
	}
	return o
}

// wantRefusal expects the user's mistake, with its place in the definition, and returns the message.
func (s step) wantRefusal(t *testing.T, part string) string {
	t.Helper()
	_, err := s.try(t)
	if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), part) ||
		!strings.Contains(err.Error(), "sluice.yaml:2") {
		t.Fatalf("%s: got %v, want a refusal with %q", s.block, err, part)
	}
	return err.Error()
}
