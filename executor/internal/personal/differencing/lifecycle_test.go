package differencing_test

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

// keptFiles returns the paths of the files with contributions, whether or not a table lists them.
func keptFiles(p *projecttest.Project) (paths []string) {
	for path := range p.StateFiles("lake") {
		if filepath.Base(filepath.Dir(path)) == "contributions" {
			paths = append(paths, path)
		}
	}
	return paths
}

func (f *firm) wantKeptFiles(want int) {
	f.T.Helper()
	if got := keptFiles(f.Project); len(got) != want {
		f.T.Fatalf("the lake keeps %q, want %d files", got, want)
	}
}

// traces returns a person's digest and their salary, as the contributions have them.
func (f *firm) traces(id string, salary float64) []string {
	key, err := projecttest.RunnerOf(f.T, f.Project.Project).Lake.Keys.ErasureKey(f.T.Context())
	projecttest.Must(f.T, err)
	digest, err := hex.DecodeString(erasure.Digest(key, "subject employee\n"+id))
	projecttest.Must(f.T, err)
	return []string{string(digest[:8]), string(binary.BigEndian.AppendUint64(nil, math.Float64bits(salary)))}
}

// unsealed returns the content of all files with contributions.
func (f *firm) unsealed() string {
	keys := projecttest.RunnerOf(f.T, f.Project.Project).Lake.Keys
	var all strings.Builder
	for _, path := range keptFiles(f.Project) {
		sealed, err := os.ReadFile(path)
		projecttest.Must(f.T, err)
		content, err := keys.Decrypt(f.T.Context(), sealed)
		projecttest.Must(f.T, err)
		all.Write(content)
	}
	return all.String()
}

// wantTraces checks how often the contributions have each of a person's traces.
func (f *firm) wantTraces(id string, salary float64, want int) {
	f.T.Helper()
	unsealed := f.unsealed()
	for _, trace := range f.traces(id, salary) {
		if got := strings.Count(unsealed, trace); got != want {
			f.T.Errorf("the contributions have %x of %s %d times, want %d", trace, id, got, want)
		}
	}
}

func wantNote(t *testing.T, report executor.StepReport, parts ...string) {
	t.Helper()
	projecttest.WantContains(t, strings.Join(report.Notes, "\n"), parts...)
}

func TestContributionsAreSealedWhateverTheEncryption(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain), step("n", "select count(*) as n from raw.staff", plain))
	f.Edit("policy:", "encryption: storage\npolicy:")
	f.wantRun()
	f.wantKeptFiles(1)
	f.wantTraces("7", f.staff[7].salary, 1)
	for path, content := range f.StateFiles("") {
		if strings.Contains(content, f.traces("7", 0)[0]) {
			t.Errorf("%s has a digest in clear", path)
		}
	}
}

func TestAnErasureReachesEveryBatch(t *testing.T) {
	orphan := step("orphan", byDepartment, plain)
	f := newFirm(
		t,
		step("rebuilt", byDepartment, plain),
		step("appended", byDepartment, plain, "mode: append"),
		step(
			"failing",
			"select dept, sum(salary) as pay, (1 / (count(*) // 12))::int as n from raw.staff group by 1",
			plain,
		),
		orphan,
	)
	f.wantRun()
	f.Edit(orphan, "")
	f.Edit("enforce: []", "enforce: [differencing]")
	f.wantRun()
	f.wantTraces("7", f.staff[7].salary, 4)

	reasons := map[string]string{}
	certificate := f.Erase("employee", "7")
	for _, report := range certificate.Reports {
		reasons[report.Table] = report.Changes + ": " + report.Reason
	}
	projecttest.WantContains(t, reasons["delivery.rebuilt"], "now: ", "by differencing", "contributed to pay")
	projecttest.WantContains(t, reasons["delivery.failing"], "next_run: ", "by differencing")
	if certificate.Status != contract.ErasureDone || strings.Contains(reasons["delivery.orphan"], "differencing") {
		t.Errorf("the certificate is %+v", certificate)
	}
	f.wantKeptFiles(4)
	f.wantTraces("7", f.staff[7].salary, 0)
	f.wantTraces("8", f.staff[8].salary, 4)
	f.WantVerified()

	// The orphan still counts the person, so a new report would give them away.
	denied := f.WantRunWith(executor.RunOptions{Full: true, Select: []string{"delivery.rebuilt"}}, "denied")[0]
	projecttest.WantContains(t, denied.Violations[0].Message, "in 1 cell from delivery.orphan, version 1")
}

func TestAnErasureFindsAPersonWhomOnlyABatchHas(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain, "mode: append"))
	f.Edit("tables: {}", "tables: {raw.staff: {history: 1s}}")
	f.wantRun()
	salary := f.staff[7].salary
	f.dismiss(7)
	f.wantRun("r.pay in 1 cell from r, version 1")
	time.Sleep(time.Second)
	f.Maintain()
	if strings.Contains(f.DecodedFiles(), "e7@example.org") {
		t.Fatal("a table still has the person")
	}
	f.wantTraces("7", salary, 1)
	f.Erase("employee", "7")
	f.wantTraces("7", salary, 0)
}

func TestAnErasureRemovesTheBatchesInWhichItCannotFindThePerson(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain, "mode: append"))
	f.wantRun()
	f.Edit("subject: employee", "subject: worker")
	f.WantRunWith(executor.RunOptions{Select: []string{"raw.staff"}}, "ok")
	f.Erase("worker", "7")
	f.wantKeptFiles(0)
	f.WantVerified()
}

func TestAnErasureReachesABatchWhoseTableAndSourceAreGone(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain))
	f.wantRun()
	f.WriteFile("sluice.yaml", "version: 1\n")
	f.Reopen()
	_, err := f.Service().Lifecycle.Drop(t.Context(), projecttest.Owner, "raw.staff")
	projecttest.Must(t, err)
	f.wantTraces("7", f.staff[7].salary, 1)
	f.Erase("employee", "7")
	f.wantTraces("7", f.staff[7].salary, 0)
}

func TestAnErasureFindsAPersonByTheirPseudonym(t *testing.T) {
	f := newFirm(t,
		"      - {sql: 'select id, dept, salary from raw.staff', to: distilled.staff, area: protected, "+
			"anonymize: {columns: {id: pseudonymize}}}\n",
		step("r", "select dept, sum(salary) as pay from distilled.staff group by 1", plain, "mode: append"))
	f.wantRun()
	salary := f.traces("7", f.staff[7].salary)[1]
	projecttest.WantContains(t, f.unsealed(), salary)
	f.Erase("employee", "7")
	if strings.Contains(f.unsealed(), salary) {
		t.Error("the person's salary is still kept")
	}
	f.wantKeptFiles(1)
}

func TestAReportOfRetainedRowsGoesOnCountingThem(t *testing.T) {
	f := newFirm(
		t,
		step("retains", byDepartment, plain),
		step("forgets", "select sum(twin) as pay from raw.staff", plain),
	)
	f.Edit("tables: {}", "tables: {raw.staff: {on_erase: {retain: law}}, delivery.retains: {on_erase: {retain: law}}}")
	f.wantRun()
	f.Erase("employee", "7")
	f.wantTraces("7", f.staff[7].salary, 1)
	wantWarnings(f.Project, executor.RunOptions{Full: true})
}

func TestBatchesFollowTheirTable(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain))
	f.wantRun()
	f.Maintain()
	f.Edit("to: delivery.r,", "to: delivery.pay,")
	f.Edit("tables: {}", "tables: {delivery.pay: {renamed_from: delivery.r}}")
	f.hire("a", "x", 101)
	wantWarnings(f.Project, executor.RunOptions{DryRun: true}, "pay.pay in 1 cell from pay, version 1")
	f.wantRun("pay.pay in 1 cell from pay, version 1")
	f.wantKeptFiles(1)

	backup, _ := f.MustBackUp()
	restored := &firm{Project: &projecttest.Project{T: t, Dir: t.TempDir()}, staff: f.staff}
	restored.WriteFile("sluice.yaml", f.ReadFile("sluice.yaml"))
	projecttest.Must(t, restored.RestoreFrom(backup))
	restored.WantVerified()
	restored.hire("a", "x", 102)
	restored.wantRun("pay.pay in 1 cell from pay, version 2")

	restored.Edit("sum(salary)", "sum(hours)")
	restored.wantRun()
	restored.wantKeptFiles(0)

	f.Edit("tables: {delivery.pay: {renamed_from: delivery.r}}", "")
	f.Edit(strings.Replace(step("r", byDepartment, plain), "delivery.r", "delivery.pay", 1), "")
	_, err := f.Service().Lifecycle.Drop(t.Context(), projecttest.Owner, "delivery.pay")
	projecttest.Must(t, err)
	f.wantKeptFiles(0)
	f.WantVerified()
}

func TestATableThatTurnsPrivateKeepsNothing(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain))
	f.wantRun()
	f.hire("a", "x", 101)
	f.Edit("enforce: []", "privacy_budget: {employee: {epsilon: 3, delta: 1.0e-5}}")
	f.Edit(plain, "anonymize: {epsilon: 1, delta: 1.0e-6, bounds: {pay: [0, 100000]}}")
	f.wantRun()
	f.wantKeptFiles(0)
}

func TestASinkIsComparedAndErasedLikeATable(t *testing.T) {
	f := newFirm(t,
		"      - {sql: from raw.staff, to: delivery.staff, area: protected}\n",
		"      - {sql: 'select dept, sum(salary) as pay from delivery.staff group by 1', sink: pay, "+plain+"}\n",
		"sinks:\n  pay: {file: out/pay.csv}\n")
	f.wantRun()
	f.Maintain()
	f.hire("a", "x", 101)
	f.wantRun("sink.pay.pay in 1 cell from sink.pay, version 1")
	f.wantTraces("7", f.staff[7].salary, 1)
	f.Erase("employee", "7")
	f.wantTraces("7", f.staff[7].salary, 0)
	f.wantKeptFiles(1)
	f.WantVerified()
}

func TestBatchesExpireWithTheRowsBehindThem(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain))
	f.wantRun()
	f.Edit("tables: {}", "tables: {raw.staff: {retention: 1s}}")
	time.Sleep(time.Second)
	f.Maintain()
	f.wantKeptFiles(0)
	f.hire("a", "x", 101)
	wantNote(t, f.wantRun()[1], "not checked for differencing against delivery.r, version 1", "retention")
}

func TestALostFileIsReportedAndStopsNothing(t *testing.T) {
	for name, lose := range map[string]func(path string) error{
		"missing": os.Remove,
		"damaged": func(path string) error { return os.Truncate(path, 300) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFirm(t, step("r", byDepartment, plain, "mode: append"))
			f.wantRun()
			projecttest.Must(t, lose(keptFiles(f.Project)[0]))
			verified, err := f.Verify(t.Context(), projecttest.Owner)
			projecttest.Must(t, err)
			if len(verified.Findings) != 1 || !strings.Contains(verified.Findings[0].Problem, "contributions") {
				t.Errorf("verify finds %+v", verified.Findings)
			}
			f.MustBackUp()
			f.hire("a", "x", 101)
			wantNote(t, f.wantRun()[1], "against delivery.r, version 1", "missing or damaged")
			f.Maintain()
			f.WantVerified()
		})
	}
}

// racingFiles lets another run commit once this one has been judged, just before it writes its contributions.
type racingFiles struct {
	storage.Store
	race func()
}

func (f *racingFiles) Create(ctx context.Context, location string) (io.WriteCloser, error) {
	if race := f.race; race != nil && strings.Contains(location, "/contributions/") {
		f.race = nil
		race()
	}
	return f.Store.Create(ctx, location)
}

func TestTwoRunsAtOnceDoNotMissEachOther(t *testing.T) {
	f := newFirm(t, step("whole", byDepartment, plain), step("teams", byTeam, plain))
	f.hire("a", "z", 101)
	only := func(table string) executor.RunOptions { return executor.RunOptions{Select: []string{table}} }
	wantWarnings(f.Project, only("raw.staff"))

	other := &projecttest.Project{T: t, Project: f.OpenAnother()}
	lake := projecttest.RunnerOf(t, f.Project.Project).Lake
	lake.Files = &racingFiles{Store: lake.Files, race: func() { wantWarnings(other, only("delivery.teams")) }}
	wantWarnings(f.Project, only("delivery.whole"), "whole.pay in 1 cell from teams, version 1")
	f.wantKeptFiles(2)
}

func TestAStreamSaysThatItIsNotChecked(t *testing.T) {
	p := projecttest.New(
		t,
		strings.Replace(projecttest.Readings, "value: {class: public", "value: {class: sensitive", 1)+
			step(
				"minutes",
				"select time_bucket(interval 1 minute, seen) as starts, sum(value) as total from raw.readings group by 1",
				"stream: true",
				"window: {time: seen, size: 1m}",
				plain,
			),
	)
	for _, who := range []string{"a", "b", "c", "d", "e"} {
		p.Send(projecttest.Reading(who, 1, 2))
	}
	p.Send(projecttest.Reading("a", 600, 2))
	wantNote(t, wantWarnings(p, executor.RunOptions{})[3], "not checked for differencing, since it is a stream")
	p.WantRows("select total from delivery.minutes", "10")
}

func TestAnErasureDoesNotPublishWhatWasDenied(t *testing.T) {
	for _, dept := range []string{"a", "b"} {
		f := newFirm(t, step("r", byDepartment, plain))
		f.Edit("enforce: []", "enforce: [differencing]")
		f.wantRun()
		before := f.QueryText("from delivery.r order by 1")
		f.hire(dept, "x", 101)
		f.WantRun("ok denied")
		certificate := f.Erase("employee", "7")
		f.WantRows("from delivery.r order by 1", before)
		if reports := certificate.Reports; len(reports) != 1 || reports[0].Changes != contract.ChangesAtNextRun {
			t.Errorf("the certificate has the reports %+v", reports)
		}
		isDenied := func(table contract.ErasedTable) bool { return strings.Contains(table.Reason, "differ") }
		if !slices.ContainsFunc(certificate.Tables, isDenied) {
			t.Errorf("the certificate has the tables %+v", certificate.Tables)
		}
	}
}

func TestMaintenanceWithoutTheMasterKeyLeavesBatchesAlone(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain))
	f.Edit("policy:", "encryption: storage\npolicy:")
	f.wantRun()
	projecttest.Must(t, os.Remove(f.KeyFile))
	f.Reopen()
	for _, table := range f.Maintain().Tables {
		if table.Error != "" {
			t.Errorf("%s fails: %s", table.Table, table.Error)
		}
	}
	f.wantKeptFiles(1)
}
