package step_test

import (
	"os"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestAStepOverItsMemorySaysSoAndSpillsNothing(t *testing.T) {
	const sorted = `sql: "SELECT n, repeat(md5(n::VARCHAR), 4) AS text FROM range(1500000) t(n) ORDER BY text"`
	p := projecttest.New(t, `
memory: 128MB
pipelines:
  main:
    steps:
      - {to: raw.sorted, area: protected, `+sorted+`}
      - {to: raw.wide, area: protected, sql: "SELECT sha256(n::VARCHAR) AS a FROM range(1600000) t(n)"}
      - {to: harmonized.first, area: protected, sql: "SELECT min(a) AS a FROM raw.wide"}
`)
	spill := t.TempDir()
	t.Setenv("TMPDIR", spill)
	steps := p.WantRun("failed ok failed")
	projecttest.WantContains(
		t,
		steps[0].Error,
		"needs more memory than its limit of 128 MB",
		"may not spill",
		"raise `memory`",
	)
	projecttest.WantContains(t, steps[2].Error, "reading raw.wide into memory needs more memory", "raise `memory`")
	if left, err := os.ReadDir(spill); err != nil || len(left) > 0 {
		t.Errorf("it has spilled: %v %v", left, err)
	}
	p.Edit("128MB", "1GB")
	p.WantRun("ok unchanged ok")
}
