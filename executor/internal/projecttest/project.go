// Package projecttest gives the tests of the executor's parts a whole project to work on, in a temporary folder.
//
//	p := projecttest.New(t, projecttest.Numbers+"      - {from: nums, to: raw.nums}")
//	p.WriteFile("nums.csv", "n\n1\n2\n")
//	p.WantRun("ok")
//	p.WantRows("select sum(n) from raw.nums", "3")
//
// It imports the package executor, and so every part. A test that uses it must therefore be in an external test
// package, such as privacy_test. A helper that only one package needs belongs with that package's tests.
package projecttest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/registry"
	"github.com/sluice-data/sluice/executor/internal/runner"
	"github.com/sluice-data/sluice/policy"
)

// Owner is an admin with full clearance, like the owner of a project's folder.
var Owner = policy.Principal{Name: "owner", Roles: []string{"admin"}, Clearance: []string{"*"}}

// Project is an open project in a temporary folder. Its helpers act as Owner, and fail the test on any error.
type Project struct {
	*executor.Project
	T   *testing.T
	Dir string
	// KeyFile is the path of the master key.
	KeyFile string
}

// New makes a project and opens it. The definition is sluice.yaml without its version line.
func New(t *testing.T, definition string) *Project {
	t.Helper()
	p := &Project{T: t, Dir: t.TempDir(), KeyFile: filepath.Join(t.TempDir(), "master.key")}
	t.Setenv("SLUICE_KEY_FILE", p.KeyFile)
	p.WriteFile("sluice.yaml", "version: 1\n"+definition)
	p.Reopen()
	return p
}

// OpenAnother opens the folder once more, as another process would.
func (p *Project) OpenAnother() *executor.Project {
	p.T.Helper()
	opened, err := executor.Open(p.T.Context(), executor.Options{Dir: p.Dir})
	Must(p.T, err)
	p.T.Cleanup(func() { Must(p.T, opened.Close()) })
	return opened
}

// Copy returns a copy of the project for another test. The lake must be local, and not in use.
func (p *Project) Copy(t *testing.T) *Project {
	copied := &Project{T: t, Dir: t.TempDir(), KeyFile: p.KeyFile}
	Must(t, os.CopyFS(copied.Dir, os.DirFS(p.Dir)))
	copied.Reopen()
	return copied
}

// Reopen picks up changes to the definition, the policy and the master key.
func (p *Project) Reopen() { p.Project = p.OpenAnother() }

// WriteFile writes a file in the project's folder, and makes the folders that lead to it.
func (p *Project) WriteFile(name, content string) {
	p.T.Helper()
	path := filepath.Join(p.Dir, name)
	Must(p.T, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(p.T, os.WriteFile(path, []byte(content), 0o644))
}

// Edit replaces the first occurrence of a text in sluice.yaml, and reopens the project.
func (p *Project) Edit(old, with string) {
	p.T.Helper()
	content, err := os.ReadFile(filepath.Join(p.Dir, "sluice.yaml"))
	Must(p.T, err)
	WantContains(p.T, string(content), old)
	p.WriteFile("sluice.yaml", strings.Replace(string(content), old, with, 1))
	p.Reopen()
}

// ReadFile returns the content of a file in the project's folder.
func (p *Project) ReadFile(name string) string {
	p.T.Helper()
	content, err := os.ReadFile(filepath.Join(p.Dir, name))
	Must(p.T, err)
	return string(content)
}

// RunnerOf returns an open project's runner, for a test that calls a part directly. The runner has the project's lake,
// definition and guard.
func RunnerOf(t *testing.T, p *executor.Project) *runner.Runner {
	t.Helper()
	steps, err := p.Service().Registrar.(*registry.Registry).Runners.WithStored(t.Context())
	Must(t, err)
	return steps
}
