package executor_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func nested(open, middle, end string, depth int) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(end, depth)
}

func TestWhatIsTooDeepOrTooLongIsRefused(t *testing.T) {
	p := projecttest.New(t, projecttest.Readings)
	p.Send(
		`{"_metadata": `+nested(`{"a":`, "1", "}", 500_000)+"}",
		`{"value": 1, "more": `+nested("[", `"[[["`, "]", 99)+"}",
	)
	p.WantRun("ok ok ok")
	p.WantRows(
		"select value, (from landing.readings_dead_letters select _reason) from raw.readings",
		"1 it is nested over 100 levels deep",
	)

	for sql, want := range map[string]string{
		"select 1" + strings.Repeat(" ", 1<<20):    "longer than 1 MiB",
		"select " + nested("abs(", "1", ")", 2000): "nested too deeply",
		"select " + nested("(", "1", ")", 100_000): "nested too deeply",
	} {
		projecttest.WantContains(
			t,
			fmt.Sprint(p.Query(t.Context(), projecttest.Owner, sql, new(projecttest.Rows))),
			want,
		)
	}
	for _, depth := range []int{101, 100_000} {
		p.WriteFile("sluice.yaml", "version: 1\nusers: "+nested("[", "", "]", depth))
		_, err := executor.Open(t.Context(), executor.Options{Dir: p.Dir})
		projecttest.WantContains(t, fmt.Sprint(err), "sluice.yaml:2", "flatten it")
	}
}
