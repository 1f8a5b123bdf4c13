package streaming_test

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const enriched = `      - {sql: "select 'south' as area, 'South' as label", to: raw.areas}
      - name: enrich
        sql: select owner, seen, value, label from raw.readings join raw.areas using (area)
        stream: raw.readings
        to: harmonized.labelled
        area: protected
        expectations: [{check: value > 0, action: quarantine}]
      - sql: select time_bucket(INTERVAL 1 minute, seen) as minute, sum(value) as total from harmonized.labelled group by all
        stream: true
        window: {time: seen, size: 1m}
        to: distilled.minutes
        area: protected
`

func replay(names ...string) executor.RunOptions { return executor.RunOptions{Replay: names} }

func TestAReplayTakesInALateDimensionRowAndDoublesNothing(t *testing.T) {
	p := projecttest.New(t, projecttest.Readings+enriched)
	p.Send(projecttest.Reading("a", 0, 1), projecttest.Reading("a", 1, -1))
	p.MustRun()
	p.Edit("'south' as area", "'north' as area")
	p.Send(projecttest.Reading("a", 2, 2), projecttest.Reading("a", 3, -2), projecttest.Reading("a", 70, 4))
	p.MustRun()
	const totals = "select sum(value), (select count(*) from harmonized.labelled_quarantine), (select sum(total) from distilled.minutes) from harmonized.labelled"
	p.WantRows(totals, "6 1 2")

	// The window's step is left out, as a kill would leave it, and starts over by itself in the next run.
	only := replay("enrich")
	only.Select = only.Replay
	p.WantRunWith(only, "ok ok")
	p.WantRows(totals, "7 2 2")
	p.MustRun()
	p.WantRows(totals, "7 2 3")

	p.Send(projecttest.Reading("a", 130, 8))
	p.WantRunWith(replay("harmonized.labelled"), "ok unchanged ok unchanged ok ok ok")
	p.WantRows(totals, "15 2 7")
	p.Edit("sum(value) as total", "sum(2 * value) as total")
	steps := p.WantRun("unchanged unchanged unchanged unchanged unchanged unchanged unchanged")
	projecttest.WantContains(t, fmt.Sprint(steps[6].Notes), "--replay distilled.minutes")
	p.WantVerified()
}

func TestAReplayOfAReleaseHoldsEachRowOnce(t *testing.T) {
	p := projecttest.New(t, projecttest.Readings+
		"      - {sql: 'select owner, area from raw.readings', stream: true, to: distilled.areas, anonymize: {k: 5}}\n")
	for _, who := range []string{"a", "b", "c"} {
		p.Send(projecttest.Reading(who, 0, 1))
	}
	p.MustRun()
	p.WantRunWith(replay("distilled.areas"), "unchanged unchanged unchanged ok ok")
	p.WantRows("select count(*), (select count(*) from distilled.areas) from distilled.areas_held", "3 0")
}

func TestAReplayThatWouldLoseRowsIsRefused(t *testing.T) {
	p := projecttest.New(t, projecttest.Readings+enriched)
	p.Send(projecttest.Reading("a", 0, 1))
	p.MustRun()
	for name, want := range map[string]string{
		"landing.readings": "over HTTP are gone",
		"raw.areas":        "is no stream",
		"enrch":            `did you mean "enrich"`,
	} {
		_, err := p.Run(t.Context(), projecttest.Owner, replay(name))
		projecttest.WantError(t, err, want)
	}
	p.Edit("pipelines:", "tables: {distilled.minutes: {on_erase: {retain: the law}}}\npipelines:")
	_, err := p.Run(t.Context(), projecttest.Owner, replay("enrich"))
	projecttest.WantError(t, err, "distilled.minutes retains rows")
	p.Edit("{on_erase: {retain: the law}}", "{}")
	report, err := p.Run(t.Context(), projecttest.Owner, replay("raw.readings"))
	projecttest.Must(t, err)
	projecttest.WantContains(t, report.Steps[2].Error, "is emptied once it is loaded")
	p.WantRows("select count(*) from raw.readings", "1")
}
