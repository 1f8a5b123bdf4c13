package executor_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

const readings = `
sources:
  sensors:
    http: true
    columns:
      owner: {class: identifier, subject: customer}
      area: quasi
      seen: {class: public, type: timestamp}
      value: {class: public, type: double}
pipelines:
  live:
    steps:
      - {from: sensors, to: landing.readings, area: protected}
      - {sql: "FROM landing.readings", stream: true, to: raw.readings, area: protected}
`

const byMinute = `
      - sql: SELECT time_bucket(INTERVAL 1 minute, seen) AS minute, count(*) AS n, sum(value) AS total FROM raw.readings GROUP BY ALL
        to: harmonized.minutes
        area: protected
        stream: true
        window: {time: seen, size: 1m, watermark: 10s}
`

func reading(who string, second int, value float64) string {
	return fmt.Sprintf(`{"owner": %q, "area": "north", "seen": %d, "value": "%v"}`, who, 1_700_000_040+second, value)
}

func (p *project) send(lines ...string) {
	p.t.Helper()
	_, err := p.Service().Registrar.Send(p.t.Context(), owner, "sensors", []byte(strings.Join(lines, "\n")))
	must(p.t, err)
}

func TestMessagesPassTheirZonesOnceAndInOneCommit(t *testing.T) {
	p := newProject(t, readings)
	p.send(reading("anna-7", 0, 1.5), `{"owner": "bert-8", "value": "high"}`, `{"owner": "carl-9", broken`, "\xff\xfe",
		`{"owner": "dora-1", "seen": "2024-01-01T12:00:00+02:00", "colour": "red"}`)
	p.run("ok ok ok")
	p.run("unchanged unchanged unchanged")
	p.send(reading("anna-7", 1, 2))
	p.run("ok unchanged ok")
	p.wantRows(
		"SELECT owner, seen::VARCHAR, value, _extra, _offset FROM raw.readings ORDER BY _offset",
		`anna-7 2023-11-14 22:14:00 1.5 <nil> 0; dora-1 2024-01-01 10:00:00 <nil> {"colour":"red"} 4; anna-7 2023-11-14 22:14:01 2 <nil> 5`,
	)
	p.wantRows(
		"SELECT owner, _reason FROM landing.readings_dead_letters ORDER BY _offset",
		"bert-8 value is not of the type DOUBLE; carl-9 it is not a JSON object in UTF-8; <nil> it is not a JSON object in UTF-8",
	)
	p.wantRows("SELECT count(*) FROM landing.readings", "0")
	for name, content := range p.files(".") {
		if strings.Contains(content, "anna-7") || strings.Contains(content, "carl-9") {
			t.Errorf("%s has a protected value in clear", name)
		}
	}
}

func TestADeniedZoneLeavesThoseBeforeItRunning(t *testing.T) {
	p := newProject(
		t,
		readings+`      - {sql: "SELECT owner, value FROM raw.readings", stream: true, to: harmonized.values}`,
	)
	p.send(reading("anna", 0, 1))
	p.run("ok ok ok denied")
	p.edit("SELECT owner, value", "SELECT value")
	p.send(reading("anna", 1, 2))
	p.run("ok unchanged ok ok")
	p.wantRows("SELECT count(*), sum(value) FROM harmonized.values", "2 3")
}

func TestWindowsCloseByTheirWatermarkAndOutlastARestart(t *testing.T) {
	p := newProject(
		t,
		readings+byMinute+strings.NewReplacer(
			"minutes",
			"running",
			"10s}",
			"10s, output: update}\n        key: minute",
		).Replace(
			byMinute,
		),
	)
	p.send(reading("a", 5, 1), reading("a", 65, 2))
	p.run("ok ok ok ok ok")
	p.wantRows("SELECT count(*) FROM harmonized.minutes", "0")
	p.wantRows("SELECT n, total FROM harmonized.running ORDER BY minute", "1 1; 1 2")
	p.reopen()
	p.send(reading("a", 30, 4), reading("a", 71, 8))
	p.run("ok unchanged ok ok ok")
	p.send(reading("a", 40, 16), `{"owner": "a", "value": 32}`, reading("a", 1e9, 64), reading("a", 200, 128))
	if steps := p.run("ok unchanged ok ok ok"); steps[3].Late != 3 || steps[4].Late != 3 {
		t.Errorf("%d and %d rows were late, want 3", steps[3].Late, steps[4].Late)
	}
	p.wantRows("SELECT n, total FROM harmonized.minutes ORDER BY minute", "2 5; 2 10")
	p.wantRows("SELECT n, total FROM harmonized.running ORDER BY minute", "2 5; 2 10; 1 128")
}

func TestANewWindowSizeKeepsTheRowsOfOpenWindows(t *testing.T) {
	p := newProject(t, readings+byMinute)
	p.send(reading("a", 5, 1), reading("a", 35, 2))
	p.run("ok ok ok ok")
	p.edit("size: 1m", "size: 30s")
	p.send(reading("a", 200, 4))
	p.run("ok unchanged ok ok")
	p.wantRows("SELECT sum(total) FROM harmonized.minutes", "3")
}

func TestAStreamReleasesOnlyClosedWindowsWhoseGroupsReachK(t *testing.T) {
	p := newProject(t, readings+`
      - sql: SELECT owner, area, time_bucket(INTERVAL 1 minute, seen) AS minute FROM raw.readings
        to: harmonized.traffic
        stream: true
        window: {time: seen, size: 1m}
        anonymize: {subject: owner, k: 5, aggregate: {by: [area, minute], measures: {n: count(*)}}}
`)
	p.send(reading("a", 1, 0), reading("b", 2, 0), reading("c", 3, 0))
	p.run("ok ok ok ok")
	p.send(reading("d", 4, 0), reading("e", 5, 0))
	p.run("ok unchanged ok ok")
	p.wantRows("SELECT count(*) FROM harmonized.traffic", "0")
	p.send(reading("a", 61, 0), reading("b", 62, 0))
	p.run("ok unchanged ok ok")
	p.send(reading("a", 121, 0))
	p.run("ok unchanged ok ok")
	p.wantRows("SELECT area, n FROM harmonized.traffic", "north 5")
}

const heldRelease = `
      - sql: SELECT owner, area, value FROM raw.readings
        to: harmonized.traffic
        stream: true
        anonymize: {k: 5}
`

func in(area string, people ...string) (lines []string) {
	for _, who := range people {
		lines = append(lines, strings.Replace(reading(who, 0, 1), "north", area, 1))
	}
	return lines
}

func TestRowsAreHeldUntilTheirGroupReachesK(t *testing.T) {
	p := newProject(t, readings+heldRelease)
	p.send(in("north", "anna-7", "b", "c")...)
	p.send(in("south", "a", "b", "c", "d", "e")...)
	p.run("ok ok ok ok ok")
	p.wantRows("SELECT area, count(*) FROM harmonized.traffic GROUP BY 1", "south 5")
	p.reopen()
	p.send(in("north", "b", "d")...)
	p.run("ok unchanged ok ok ok")
	_, err := p.Service().Privacy.Erase(
		t.Context(),
		owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: "c"}},
	)
	must(t, err)
	p.send(in("north", "e")...)
	p.run("ok unchanged ok ok ok")
	p.wantRows("SELECT owner FROM harmonized.traffic_held ORDER BY 1", "anna-7; b; b; d; e")
	for name, content := range p.files(".") {
		if strings.Contains(content, "anna-7") {
			t.Errorf("%s has a held value in clear", name)
		}
	}
	p.send(in("north", "f")...)
	p.run("ok unchanged ok ok ok")
	p.wantRows("SELECT area, count(*) FROM harmonized.traffic GROUP BY 1 ORDER BY 1", "north 6; south 5")
	p.wantRows("SELECT count(*) FROM harmonized.traffic_held", "0")
	if report := p.describe("harmonized.traffic").Release; report.InputRows != 12 || report.WithheldRows != 1 {
		t.Errorf("the report has %d of %d rows withheld, want 1 of 12", report.WithheldRows, report.InputRows)
	}
}

func TestHeldRowsAreNotReleasedAfterTheirTimeOrUnderOtherLabels(t *testing.T) {
	for old, edited := range map[string]string{"{k: 5}": "{k: 5, hold: 1ms}", "area, value FROM": "area, value FROM (FROM raw.readings WHERE area <> '') --"} {
		p := newProject(t, readings+heldRelease)
		p.send(in("north", "a", "b", "c", "d")...)
		p.run("ok ok ok ok ok")
		p.edit(old, edited)
		p.send(in("north", "e")...)
		p.run("ok unchanged ok ok ok")
		p.wantRows(
			"SELECT (SELECT count(*) FROM harmonized.traffic), list(owner) FROM harmonized.traffic_held",
			"0 [e]",
		)
	}
}

func TestHeldRowsAreReleasedOnceAfterAnErasureAmidABacklog(t *testing.T) {
	p := newProject(t, readings+"  release:\n    steps:"+heldRelease)
	p.send(in("north", "a", "b", "c", "d")...)
	p.run("ok ok ok ok ok")
	p.send(in("north", "e", "f")...)
	p.runWith(executor.RunOptions{Pipeline: "live"}, "ok unchanged ok")
	_, err := p.Service().Privacy.Erase(
		t.Context(),
		owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: "a"}},
	)
	must(t, err)
	p.runWith(executor.RunOptions{Pipeline: "release"}, "ok ok")
	p.wantRows("SELECT (SELECT count(*) FROM harmonized.traffic), count(*) FROM harmonized.traffic_held", "5 0")
}

func TestAStricterLabelClosesAReleaseWhoseLastMicroBatchWasAllHeld(t *testing.T) {
	p := newProject(t, readings+heldRelease)
	p.send(in("north", "a", "b", "c", "d", "e")...)
	p.run("ok ok ok ok ok")
	p.send(in("south", "a")...)
	p.run("ok unchanged ok ok ok")
	p.edit("value: {class: public", "value: {class: quasi")
	_, err := p.Run(t.Context(), owner, executor.RunOptions{})
	if must(t, err); len(p.describe("harmonized.traffic").Closed) == 0 {
		t.Error("rows whose groups were measured without value are still open")
	}
}

func TestHeldRowsOutlastAWindowThatIsStillOpen(t *testing.T) {
	p := newProject(
		t,
		readings+strings.Replace(heldRelease, "{k: 5}", "{k: 5, hold: 1h}\n        window: {time: seen, size: 1m}", 1),
	)
	p.send(reading("a", 1, 0), reading("b", 2, 0), reading("c", 3, 0), reading("d", 61, 0))
	p.run("ok ok ok ok ok")
	p.send(reading("e", 62, 0))
	p.run("ok unchanged ok ok ok")
	p.wantRows("SELECT (SELECT count(*) FROM harmonized.traffic), count(*) FROM harmonized.traffic_held", "0 3")
	p.send(reading("f", 121, 0))
	p.run("ok unchanged ok ok ok")
	p.wantRows("SELECT (SELECT count(*) FROM harmonized.traffic), count(*) FROM harmonized.traffic_held", "5 0")
}

func TestErasureReachesBuffersDeadLettersAndOpenWindows(t *testing.T) {
	p := newProject(t, readings+byMinute)
	p.send(reading("anna", 1, 1), reading("bert", 2, 2), `{"owner": "anna", broken`)
	p.run("ok ok ok ok")
	p.send(reading("anna", 3, 4), reading("bert", 80, 8))
	_, err := p.Service().Privacy.Erase(
		t.Context(),
		owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: "anna"}},
	)
	must(t, err)
	// Had the message stayed in the buffer, a load that retains would bring it in.
	p.edit("    http: true", "    http: true\n    on_erase: {retain: for this test}")
	p.run("ok unchanged ok ok")
	p.wantRows("SELECT _offset FROM raw.readings ORDER BY 1", "1; 4")
	p.wantRows("SELECT n, total FROM harmonized.minutes", "1 2")
	if dead := p.describe("landing.readings_dead_letters"); dead.Rows != 0 {
		t.Errorf("%d dead letters are left", dead.Rows)
	}
}

func TestCompactionKeepsFilesFewAndSparesWhatAReaderHasYetToTake(t *testing.T) {
	p := newProject(t, `
sources: {sensors: {http: true, columns: {value: {type: double}}}}
pipelines:
  live: {steps: [{from: sensors, to: raw.readings}]}
  slow: {steps: [{sql: "SELECT value FROM raw.readings", stream: true, to: harmonized.readings}]}
`)
	for i := range 19 {
		p.send(fmt.Sprintf(`{"value": %d}`, i))
		_, err := p.Run(t.Context(), owner, executor.RunOptions{Pipeline: "live"})
		if must(t, err); i%11 == 0 {
			p.runWith(executor.RunOptions{Pipeline: "slow"}, "ok")
		}
	}
	p.run("unchanged unchanged ok")
	p.wantRows("SELECT count(*), count(DISTINCT value) FROM harmonized.readings", "19 19")
	if files, err := p.Service().Tables.Files(t.Context(), p.describe("raw.readings")); err != nil || len(files) > 11 {
		t.Errorf("19 commits left %d files: %v", len(files), err)
	}
}

func TestCompactionStopsWaitingForAStepThatIsGone(t *testing.T) {
	executor.AbandonReadersAfter(t, 2)
	const slow = `  slow: {steps: [{sql: "SELECT value FROM raw.readings", stream: true, to: harmonized.readings}]}`
	p := newProject(t, `
sources: {sensors: {http: true, columns: {value: {type: double}}}}
pipelines:
  live: {steps: [{from: sensors, to: raw.readings}]}
`+slow)
	p.run("ok ok ok")
	p.edit(slow, "")
	for range 15 {
		p.send(`{"value": 1}`)
		p.run("ok unchanged")
	}
	if files, err := p.Service().Tables.Files(t.Context(), p.describe("raw.readings")); err != nil || len(files) > 6 {
		t.Errorf("16 commits left %d files: %v", len(files), err)
	}
}

func TestAFullBufferTakesMoreOnceItIsRead(t *testing.T) {
	p := newProject(t, strings.Replace(readings, "http: true", "http: true\n    buffer_mb: 0.0001", 1))
	p.send(reading("a", 1, 1))
	if _, err := p.Service().Registrar.Send(
		t.Context(),
		owner,
		"sensors",
		[]byte(reading("a", 2, 2)),
	); fault.KindOf(
		err,
	) != fault.Busy {
		t.Fatalf("a full buffer said %v", err)
	}
	p.run("ok ok ok")
	p.send(reading("a", 3, 4))
}

// eventually waits for a query's result, which may not have its table yet.
func (p *project) eventually(sql, want string) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		var got rows
		if p.Query(p.t.Context(), owner, sql, &got) == nil && strings.Join(got, "; ") == want {
			return
		}
	}
	p.wantRows(sql, want)
}

func TestTwoFollowersLoadEachMessageOnceAndHeedANewPolicy(t *testing.T) {
	p := newProject(t, strings.Replace(readings, "area: protected}", "area: protected, trigger: {rows: 2}}", 1)+
		`      - {sql: "SELECT count(*) AS n FROM raw.readings", to: harmonized.total, area: protected, trigger: {after: raw.readings}}`)
	ctx, stop := context.WithCancel(t.Context())
	var followers sync.WaitGroup
	defer followers.Wait()
	defer stop()
	var denied atomic.Bool
	for range 2 {
		own := p.open()
		followers.Go(func() {
			own.Follow(
				ctx,
				owner,
				executor.RunOptions{
					Done: func(s executor.StepReport) { denied.CompareAndSwap(false, s.Status == executor.Denied) },
				},
			)
		})
	}
	for i := range 10 {
		p.send(reading("a", i, 1), reading("b", i, 1))
		time.Sleep(30 * time.Millisecond)
	}
	p.eventually("FROM harmonized.total", "20")
	p.write(
		"policies/stop.rego",
		"package sluice\n\nviolations contains {\"rule\": \"stop\", \"message\": \"stopped\"} if input.action == \"write\"\n",
	)
	p.send(reading("a", 0, 1), reading("b", 0, 1))
	for deadline := time.Now().Add(time.Minute); !denied.Load() && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	if p.wantRows("SELECT count(*), count(DISTINCT _offset) FROM raw.readings", "20 20"); !denied.Load() {
		t.Error("the new rule denied nothing")
	}
}

func TestAMicroBatchThatNewRulesOvertakeIsNoFailure(t *testing.T) {
	p := newProject(t, readings)
	p.send(reading("a", 0, 1))
	var overtake sync.Once
	follower := (&injector{strike: func(_ int, point string) error {
		if point == "create" {
			overtake.Do(func() {
				p.write("policies/new.rego", "package sluice\n\nviolations := set()\n")
				_, err := p.open().Save(t.Context(), owner, "SELECT 1 AS n", "raw.one", false)
				must(t, err)
			})
		}
		return nil
	}}).into(p.Project)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	follower.Follow(ctx, owner, executor.RunOptions{Done: func(s executor.StepReport) {
		if s.Status != executor.OK {
			t.Errorf("%s is %s: %s", s.Name, s.Status, s.Error)
		}
		stop()
	}})
	p.wantRows("SELECT count(*), (FROM raw.one) FROM raw.readings", "1 1")
}

const cycle = `
sources: {sensors: {http: true, columns: {value: {class: public, type: double}, mood: {class: sensitive, type: double}}}}
tables: {distilled.limits: {columns: {most: double}}}
pipelines:
  live:
    steps:
      - {from: sensors, to: raw.readings, area: protected}
      - sql: SELECT value, (FROM distilled.limits) AS most FROM raw.readings
        stream: raw.readings
        feedback: [distilled.limits]
        to: harmonized.checked
      - {sql: "SELECT max(value) AS most FROM harmonized.checked", to: distilled.limits}
`

func TestFeedbackStartsEmptyAndThenHasTheLastVersion(t *testing.T) {
	p := newProject(t, cycle)
	p.send(`{"value": 3}`)
	p.run("ok ok ok ok")
	p.send(`{"value": 5}`)
	p.run("ok unchanged ok ok")
	p.wantRows("FROM harmonized.checked ORDER BY value", "3 <nil>; 5 3")
}

func TestACheckFollowsLabelsAroundACycle(t *testing.T) {
	p := newProject(
		t,
		strings.Replace(
			cycle,
			`{sql: "SELECT max(value) AS most FROM harmonized.checked", to: distilled.limits}`,
			`{sql: "SELECT max(value) + (SELECT max(mood) FROM harmonized.moods) AS most FROM harmonized.checked", to: distilled.limits, area: protected}
      - {sql: "SELECT mood FROM raw.readings", to: harmonized.moods, area: protected}`,
			1,
		),
	)
	report, err := p.Check(t.Context(), owner, "")
	must(t, err)
	wantStatuses(t, report, "ok ok denied ok blocked")
}

func TestStreamsThatCannotWorkAreExplained(t *testing.T) {
	for step, want := range map[string]string{
		`sql: "SELECT area, count(*) AS n FROM raw.readings GROUP BY 1"`:           "add a `window`",
		`sql: "SELECT sum(value) AS n FROM raw.readings"`:                          "add a `window`",
		`sql: "SELECT a.value FROM raw.readings a, landing.readings_dead_letters"`: "name the one table",
		`sql: "FROM raw.readings", window: {time: sen, size: 1m}`:                  `did you mean "seen"`,
	} {
		p := newProject(t, readings+"      - {to: harmonized.x, area: protected, stream: true, "+step+"}")
		report, err := p.Check(t.Context(), owner, "")
		must(t, err)
		wantIn(t, report.Steps[3].Error, want)
	}
}
