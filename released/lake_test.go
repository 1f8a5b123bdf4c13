package released_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/policy"
)

type rows []string

func (*rows) Header([]catalog.Column) error { return nil }

func (r *rows) Row(values []any) error {
	*r = append(*r, strings.TrimSpace(fmt.Sprintln(values...)))
	return nil
}

// lake is a project that a release has written, opened by its owner.
type lake struct {
	*executor.Project
	t     *testing.T
	dir   string
	owner policy.Principal
}

// unpack opens testdata/NAME.tar.gz. The script of the same name says how it came about.
func unpack(t *testing.T, name string) lake {
	dir := t.TempDir()
	must(t, exec.CommandContext(t.Context(), "tar", "-xzf", "testdata/"+name+".tar.gz", "-C", dir).Run())
	t.Setenv("SLUICE_KEY_FILE", filepath.Join(dir, "throw-away.key"))
	p, err := executor.Open(t.Context(), executor.Options{Dir: filepath.Join(dir, "project")})
	must(t, err)
	t.Cleanup(func() { must(t, p.Close()) })
	owner, err := p.Principal("")
	must(t, err)
	return lake{p, t, dir, owner}
}

func (l lake) want(sql, expected string) {
	l.t.Helper()
	var got rows
	must(l.t, l.Query(l.t.Context(), l.owner, sql, &got))
	if strings.Join(got, "; ") != expected {
		l.t.Errorf("%s gives %q, want %q", sql, got, expected)
	}
}

func TestTheLakeOfTheFirstReleaseOpensAndRunsOn(t *testing.T) {
	p, ctx := unpack(t, "lake-1"), t.Context()
	dir, owner, want := p.dir, p.owner, p.want
	verify := func() {
		t.Helper()
		verified, err := p.Verify(ctx, owner)
		if must(t, err); len(verified.Findings) > 0 || len(verified.Releases) != 1 {
			t.Errorf("%+v", verified)
		}
	}
	verify()
	want("SELECT count(*), min(email) FROM raw.people", "23 p10@example.org")
	want("SELECT count(*) FROM raw.people AT (VERSION => 1)", "11")
	want("SELECT zip, count(*) FROM delivery.people GROUP BY 1 ORDER BY 1", "10*** 12; 20*** 11")
	want("SELECT count(*) FROM harmonized.minutes", "0")
	described, err := p.Service().Describe(ctx, owner, service.Ref{Name: "raw.people"})
	if must(t, err); !strings.Contains(fmt.Sprintf("%+v", described), "Made-up people") {
		t.Errorf("the description is gone: %+v", described)
	}
	const pseudonyms = "SELECT md5(string_agg(id ORDER BY id)) FROM delivery.people"
	var before rows
	must(t, p.Query(ctx, owner, pseudonyms, &before))

	// The erased person stays out, a file is not loaded twice, and the buffer and the open window go on.
	must(
		t,
		os.WriteFile(
			filepath.Join(dir, "project", "people-3.csv"),
			[]byte("id,email,zip\n3,p3@example.org,20003\n"),
			0o644,
		),
	)
	for _, pipeline := range []string{"main", "stored"} {
		report, err := p.Run(ctx, owner, executor.RunOptions{Pipeline: pipeline, Full: true})
		if must(t, err); report.Status != executor.OK {
			t.Fatalf("%+v", report.Steps)
		}
	}
	want("FROM harmonized.total", "23")
	want("SELECT total FROM harmonized.minutes", "3")
	want(pseudonyms, before[0])
	verify()
}

func TestTheFirstReleasesTombstonesOfOtherRowsCanBeLifted(t *testing.T) {
	p, ctx := unpack(t, "doubtful-1"), t.Context()
	notesOfRun := func(o executor.RunOptions) string {
		report, err := p.Run(ctx, p.owner, o)
		must(t, err)
		return fmt.Sprint(report.Notes)
	}
	p.want("SELECT count(*) FROM raw.books", "1")
	if notes := notesOfRun(executor.RunOptions{}); !strings.Contains(notes, "sluice erase lift") {
		t.Errorf("a run does not tell of the doubtful tombstones: %s", notes)
	}
	lifted, err := p.Service().Lake.LiftTombstones(ctx, p.owner, service.Lifting{})
	must(t, err)
	if got := fmt.Sprint(lifted); got != "{1 [raw.books]}" {
		t.Errorf("lifted: %s", got)
	}
	if notes := notesOfRun(executor.RunOptions{Full: true}); notes != "[]" {
		t.Errorf("the run has the notes %s", notes)
	}
	p.want("SELECT count(*) FROM raw.books", "4")
	p.want("SELECT member FROM harmonized.reading ORDER BY 1", "2; 3; 4")
}

func TestTheLakeOfTheFirstReleaseLosesTheNamesOfProtectedFiles(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	must(t, exec.CommandContext(ctx, "tar", "-xzf", "testdata/lake-1.tar.gz", "-C", dir).Run())
	t.Setenv("SLUICE_KEY_FILE", filepath.Join(dir, "throw-away.key"))
	isInCatalog := func() bool {
		content, err := os.ReadFile(filepath.Join(dir, "project", ".sluice", "catalog.db"))
		must(t, err)
		return strings.Contains(string(content), "people-1.csv")
	}
	if !isInCatalog() {
		t.Fatal("there is no name to lose")
	}
	p, err := executor.Open(ctx, executor.Options{Dir: filepath.Join(dir, "project")})
	must(t, err)
	owner, err := p.Principal("")
	must(t, err)
	certificates, err := p.Service().Lake.Erasures(ctx, owner, service.Paging{Limit: 10})
	must(t, err)
	if !strings.Contains(fmt.Sprint(certificates), "people-1.csv") {
		t.Errorf("the owner no longer learns the file: %+v", certificates)
	}
	report, err := p.Run(ctx, owner, executor.RunOptions{Pipeline: "main"})
	must(t, err)
	if load := report.Steps[0]; load.Target != "raw.people" || load.Status != executor.Unchanged ||
		len(load.Notes) > 0 {
		t.Errorf("the load does not know its files again: %+v", load)
	}
	must(t, p.Close())
	if isInCatalog() {
		t.Error("the catalog still has the name of a protected file")
	}
}

func TestAClassThatTheFirstReleaseLeftBehindCanBeTakenBack(t *testing.T) {
	p, ctx := unpack(t, "doubtful-1"), t.Context()
	classes := func() string {
		described, err := p.Service().Describe(ctx, p.owner, service.Ref{Name: "raw.loans"})
		must(t, err)
		return fmt.Sprint(described.Columns[0].Classes, described.Columns[1].Classes)
	}
	before := classes()
	_, err := p.Service().Lake.Reclassify(
		ctx,
		p.owner,
		service.Reclassification{Column: "raw.loans.book", Class: "none"},
	)
	must(t, err)
	if got := before + ", then " + classes(); got != "[identifier] [sensitive], then [identifier] [public]" {
		t.Errorf("the classes are %s", got)
	}
}
