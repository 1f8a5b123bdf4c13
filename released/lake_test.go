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
)

type rows []string

func (*rows) Header([]catalog.Column) error { return nil }

func (r *rows) Row(values []any) error {
	*r = append(*r, strings.TrimSpace(fmt.Sprintln(values...)))
	return nil
}

// testdata/lake-1.sh says how this lake came about.
func TestTheLakeOfTheFirstReleaseOpensAndRunsOn(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	must(t, exec.CommandContext(ctx, "tar", "-xzf", "testdata/lake-1.tar.gz", "-C", dir).Run())
	t.Setenv("SLUICE_KEY_FILE", filepath.Join(dir, "throw-away.key"))
	p, err := executor.Open(ctx, executor.Options{Dir: filepath.Join(dir, "project")})
	must(t, err)
	defer func() { must(t, p.Close()) }()
	owner, err := p.Principal("")
	must(t, err)
	want := func(sql, expected string) {
		t.Helper()
		var got rows
		if must(t, p.Query(ctx, owner, sql, &got)); strings.Join(got, "; ") != expected {
			t.Errorf("%s gives %q, want %q", sql, got, expected)
		}
	}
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
	must(t, os.WriteFile(filepath.Join(dir, "project", "people-3.csv"), []byte("id,email,zip\n3,p3@example.org,20003\n"), 0o644))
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
