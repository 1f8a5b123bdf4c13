package executor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

var owner = policy.Principal{Name: "owner", Roles: []string{"admin"}, Clearance: []string{"*"}}

// project is a project in a temporary folder, with a master key of its own.
type project struct {
	*executor.Project
	t            *testing.T
	dir, keyFile string
}

// newProject takes sluice.yaml without its version.
func newProject(t *testing.T, definition string) *project {
	t.Helper()
	p := &project{t: t, dir: t.TempDir(), keyFile: filepath.Join(t.TempDir(), "master.key")}
	t.Setenv("SLUICE_KEY_FILE", p.keyFile)
	p.write("sluice.yaml", "version: 1\n"+definition)
	p.reopen()
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	wantIn(t, err.Error(), parts...)
}

// open opens the folder once more, as another process would.
func (p *project) open() *executor.Project {
	p.t.Helper()
	opened, err := executor.Open(p.t.Context(), executor.Options{Dir: p.dir})
	must(p.t, err)
	p.t.Cleanup(func() { must(p.t, opened.Close()) })
	return opened
}

// reopen picks up changes to the definition, the policy and the key.
func (p *project) reopen() { p.Project = p.open() }

func (p *project) write(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	must(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(p.t, os.WriteFile(path, []byte(content), 0o644))
}

// edit replaces text in sluice.yaml.
func (p *project) edit(old, with string) {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.dir, "sluice.yaml"))
	must(p.t, err)
	wantIn(p.t, string(content), old)
	p.write("sluice.yaml", strings.Replace(string(content), old, with, 1))
	p.reopen()
}

// run runs all pipelines, and expects the steps' statuses, as in "ok denied blocked".
func (p *project) run(statuses string) []executor.StepReport {
	p.t.Helper()
	return p.runWith(executor.RunOptions{}, statuses)
}

func (p *project) runWith(o executor.RunOptions, statuses string) []executor.StepReport {
	p.t.Helper()
	report, err := p.Run(p.t.Context(), owner, o)
	must(p.t, err)
	wantStatuses(p.t, report, statuses)
	return report.Steps
}

func wantStatuses(t *testing.T, report executor.Report, want string) {
	t.Helper()
	var got []string
	for _, step := range report.Steps {
		got = append(got, string(step.Status))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("the steps are %s, want %s: %+v", got, want, report.Steps)
	}
}

// rows collects a result as text.
type rows []string

func (*rows) Header([]catalog.Column) error { return nil }

func (r *rows) Row(values []any) error {
	*r = append(*r, strings.TrimSuffix(fmt.Sprintln(values...), "\n"))
	return nil
}

// query returns a result in the form "1 a; 2 b".
func (p *project) query(sql string) string {
	p.t.Helper()
	var result rows
	must(p.t, p.Query(p.t.Context(), owner, sql, &result))
	return strings.Join(result, "; ")
}

func (p *project) wantRows(sql, want string) {
	p.t.Helper()
	if got := p.query(sql); got != want {
		p.t.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (p *project) describe(table string) catalog.Dataset {
	p.t.Helper()
	d, err := p.Service().Describe(p.t.Context(), owner, contract.Ref{Name: table})
	must(p.t, err)
	return d.Dataset
}

// audit verifies the trail and returns it, newest first.
func (p *project) audit() []catalog.AuditEntry {
	p.t.Helper()
	_, err := p.Service().VerifyAudit(p.t.Context(), owner)
	must(p.t, err)
	entries, err := p.Service().Guard.Trail.List(p.t.Context(), 0, 0)
	must(p.t, err)
	return entries
}

// files returns the contents of the files under a folder of .sluice, by path.
func (p *project) files(under string) map[string]string {
	p.t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(
		filepath.Join(p.dir, ".sluice", under),
		func(path string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			found[path] = string(content)
			return err
		},
	)
	if !os.IsNotExist(err) {
		must(p.t, err)
	}
	return found
}
