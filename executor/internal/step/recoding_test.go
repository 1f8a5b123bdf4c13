package step_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/publicdata"
)

const (
	autoColumns  = "columns: {id: pseudonymize, zip: {prefix: auto}, age: {bucket: auto}, born: {truncate: auto}}"
	appendUnderT = `- {sql: "select * exclude (born) from raw.staff", to: delivery.staff, mode: append,
         anonymize: {t: 0.25, columns: {id: pseudonymize, zip: {prefix: 2}, age: {bucket: auto}}}}`
)

// newStaff makes a project with a sensitive category, number and date, and more steps.
func newStaff(t *testing.T, steps string) *projecttest.Project {
	t.Helper()
	return projecttest.New(t, `
sources:
  staff:
    file: staff.csv
    columns:
      {id: {class: identifier, subject: person}, zip: {class: quasi, type: string}, age: quasi, born: quasi,
       illness: sensitive, pay: sensitive, treated: sensitive, shop: public}
pipelines:
  main:
    steps:
      - {from: staff, to: raw.staff, area: protected}
      `+steps)
}

// writeStaff writes some people, whose pay rises with their age.
func writeStaff(p *projecttest.Project, first, people int) {
	r := rand.New(rand.NewPCG(uint64(first), 18))
	day := func(year, days int) string {
		return time.Date(year, 1, 1+r.IntN(days), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	var csv strings.Builder
	csv.WriteString("id,zip,age,born,illness,pay,treated,shop\n")
	for id := first; id < first+people; id++ {
		age := 20 + r.IntN(40)
		fmt.Fprintf(&csv, "%d,7%d%d,%d,%s,illness %d,%d,%s,%d\n",
			id, r.IntN(3), r.IntN(4), age, day(1980, 3000), r.IntN(3), age/2+r.IntN(40), day(2020, 50), r.IntN(2))
	}
	p.WriteFile("staff.csv", csv.String())
}

// wantWithinT checks the report on delivery.staff, and that its stored rows bear that out.
func wantWithinT(p *projecttest.Project, limit float64) contract.ReleaseReport {
	p.T.Helper()
	r := releaseReport(p, "delivery.staff")
	verified := p.WantVerified().Releases[0]
	if r.RequiredT != limit || len(r.T) != 3 || r.Rows != r.TableRows || r.K < 5 || r.Groups < 2 {
		p.T.Fatalf("got %+v", r)
	}
	for column, distance := range r.T {
		if distance == 0 || distance > limit || math.Abs(verified.T[column]-distance) > 1e-8 {
			p.T.Errorf("%s is at %v in the report, and at %v in the table", column, distance, verified.T[column])
		}
	}
	return r
}

func TestALocalReleaseUnderTSurvivesErasureAndRelabelling(t *testing.T) {
	p := newStaff(
		t,
		"- {sql: from raw.staff, to: delivery.staff, anonymize: {t: 0.3, recoding: local, "+autoColumns+"}}",
	)
	writeStaff(p, 0, 400)
	p.WantRun("ok ok")
	p.WantRun("unchanged unchanged")
	if r := wantWithinT(p, 0.3); r.Rows != 400 || fmt.Sprint(r.Techniques[1]) != "prefix: by group" {
		t.Errorf("got %+v", r)
	}
	p.Erase("person", "7")
	if r := wantWithinT(p, 0.3); r.Rows != 399 {
		t.Errorf("got %+v", r)
	}
	reclassify := func(column string, class catalog.Class) string {
		change := contract.Reclassification{Column: column, Class: class}
		result, err := p.Service().Labels.Reclassify(t.Context(), projecttest.Owner, change)
		projecttest.Must(t, err)
		return fmt.Sprintf("%+v", result.Closed)
	}
	if closed := reclassify("raw.staff.id", catalog.Quasi); closed != "[]" {
		t.Errorf("a label that changes nothing closes %s", closed)
	}
	projecttest.WantContains(t, reclassify("raw.staff.shop", catalog.Sensitive), "t was not measured for shop")
}

func TestAnAppendIsCloseToTheWholeTable(t *testing.T) {
	p := newStaff(t, appendUnderT)
	for batch := range 2 {
		writeStaff(p, 600*batch, 600)
		p.WantRun("ok ok")
		wantWithinT(p, 0.25)
	}
	p.Erase("person", "7")
	wantWithinT(p, 0.25)
	p.Edit("t: 0.25, ", "")
	writeStaff(p, 1200, 600)
	p.WantRun("ok ok")
	if r := releaseReport(p, "delivery.staff"); r.RequiredT != 0 || r.T != nil {
		t.Errorf("the table still claims a t: %+v", r)
	}
}

// illPeople writes people.csv. Each entry is a zip, and then a letter for each person's illness.
func illPeople(p *projecttest.Project, firstID int, groups ...string) {
	csv := "id,zip,age,born,illness\n"
	for _, group := range groups {
		zip, illnesses, _ := strings.Cut(group, " ")
		for _, illness := range illnesses {
			csv += fmt.Sprintf("%d,%s,30,1990-01-01,%c\n", firstID, zip, illness)
			firstID++
		}
	}
	p.WriteFile("people.csv", csv)
}

const appendIllnesses = projecttest.People + `      - {sql: "select id, zip, illness from raw.people", to: delivery.ill, mode: append,
         anonymize: {t: 0.2, max_suppression: 0.5, columns: {id: pseudonymize}}}
`

func TestAnAppendWithholdsItsDistantGroupsAndMovesNoEarlierOneBeyondT(t *testing.T) {
	p := projecttest.New(t, appendIllnesses)
	illPeople(p, 0, "1 aaaabb", "2 aabbbb")
	p.WantRun("ok ok")
	// This group is close to its batch, which it is all of, and far from the table.
	illPeople(p, 100, "3 aaaaaaab")
	denied := p.WantRun("ok denied")[1]
	wantRule(t, denied, "suppression")
	projecttest.WantContains(t, fmt.Sprint(denied.Notes), "8 of the withheld rows")
	// This one is close to the table, but draws it away from the second group.
	illPeople(p, 200, "3 aaaaaaaabbbb")
	denied = p.WantRun("ok denied")[1]
	wantRule(t, denied, "t-closeness")
	projecttest.WantContains(t, denied.Violations[0].Message, "distance of 0.25", "`mode: overwrite`")
}

func TestAnErasureWithholdsTheGroupsThatItMovesBeyondT(t *testing.T) {
	p := projecttest.New(t, appendIllnesses)
	illPeople(p, 0, "1 bbaaaa", "2 aaaaaabbbbbb", "3 aaaaaabbbbbb")
	p.WantRun("ok ok")
	p.Erase("person", "0")
	p.WantRows("select zip, count(*) from delivery.ill group by all order by 1", "2 12; 3 12")
	p.WantVerified()
}

func TestAnAppendIsRecodedByItself(t *testing.T) {
	p := projecttest.New(t, visits+`
      - {sql: from raw.visits, to: delivery.a, mode: append,
         anonymize: {recoding: local, columns: {id: pseudonymize, zip: {prefix: auto}}}}
`)
	writeVisits(p, patients(1, 3, "70173"), patients(4, 6, "70190"), patients(7, 11, "70211"))
	p.WantRun("ok ok")
	writeVisits(p, patients(21, 25, "70173"), patients(26, 30, "70211"))
	p.WantRun("ok ok")
	p.WantRows("select zip, count(*) from delivery.a group by all order by 1", "701** 6; 70173 5; 70211 10")
	p.Erase("patient", "21")
	p.WantRows("select zip, count(*) from delivery.a group by all order by 1", "701** 6; 70211 10")
	p.WantVerified()

	writeVisits(p, patients(1, 3, "70173"), patients(31, 32, "70173"))
	denied := p.WantRun("ok denied")[1]
	wantRule(t, denied, "pseudonym")
	projecttest.WantContains(t, fmt.Sprint(denied.Notes), "an append is recoded by itself")
	p.Edit("recoding: local, ", "")
	projecttest.WantContains(t, p.WantRun("unchanged failed")[1].Error, "from `recoding: local`", "`mode: overwrite`")
}

func TestAWaiverLetsLocalRecodingPartAPseudonymsRows(t *testing.T) {
	p := projecttest.New(t, "users: {sam: {roles: [steward]}}"+visits+`
      - {sql: from raw.visits, to: delivery.a, anonymize: {recoding: local, columns: {id: pseudonymize, zip: {prefix: auto}}}}
`)
	writeVisits(p, patients(1, 5, "70173"), patients(1, 5, "70190"))
	p.WantRun("ok ok")
	p.WantRows("select distinct zip from delivery.a", "701**")
	p.Edit(
		"to: delivery.a,",
		"to: delivery.a, waivers: [{rule: pseudonym, columns: [id], reason: moves, approved_by: sam, expires: 2999-01-01}],",
	)
	p.MustRun()
	p.WantRows("select distinct zip from delivery.a order by 1", "70173; 70190")
}

func TestALocalAggregateCountsEachRowOnce(t *testing.T) {
	p := projecttest.New(t, visits+`
      - {sql: from raw.visits, to: delivery.a, anonymize: {recoding: local, columns: {zip: {prefix: auto}},
         aggregate: {by: [zip], measures: {visits: count(*)}}}}
`)
	writeVisits(
		p,
		patients(1, 3, "70173"),
		patients(4, 6, "70190"),
		patients(7, 11, "70211"),
		patients(12, 16, "70212"),
	)
	p.WantRun("ok ok")
	p.WantRows("from delivery.a order by 1", "701** 6; 70211 5; 70212 5")
	p.WantVerified()
}

func TestAReportTakesNeitherTNorLevels(t *testing.T) {
	const report = `      - {sql: "select zip, count(*) as n from raw.people group by 1", to: delivery.%s, anonymize: {%s}}` + "\n"
	p := projecttest.New(t, projecttest.People+fmt.Sprintf(report, "a", "t: 0.2")+
		fmt.Sprintf(report, "b", "recoding: local, columns: {zip: {prefix: auto}}"))
	illPeople(p, 0, "1 aaabbb")
	steps := p.WantRun("ok denied denied")
	projecttest.WantContains(t, fmt.Sprint(steps[1].Violations), "a report releases none", "remove `t`")
	projecttest.WantContains(t, fmt.Sprint(steps[2].Violations), "remove `columns`")
}

func TestSparkDoesNotWithholdByT(t *testing.T) {
	p := projecttest.New(
		t,
		onSpark+`      - {sql: "SELECT id, zip, note FROM raw.people", to: harmonized.t, anonymize: {t: 0.2}}`,
	)
	p.Edit(`"*": public`, "note: sensitive")
	p.WriteFile("people.csv", "id,zip,note\n1,70173,a\n")
	report, err := p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	projecttest.WantContains(t, report.Steps[1].Error, "`t`", "engine: duckdb")
}

func TestLocalRecodingOfAdultLosesLittleAndSaysSo(t *testing.T) {
	p := adultProject(t, nil)
	p.Edit("max_suppression: 0.04", "recoding: local")
	got := p.WantRun("ok ok")[1].Release
	if got.Loss > 0.07 || got.K < 5 || got.WithheldRows != 0 || len(got.GroupColumns) != 9 {
		t.Errorf("got %+v", got)
	}
	// The loss again, from nothing but the released rows and the hierarchy files.
	product := 1.0
	for _, name := range got.GroupColumns {
		file, err := os.ReadFile(filepath.Join(publicdata.Dir(t, "adult"), "adult_hierarchy_"+name+".csv"))
		projecttest.Must(t, err)
		lines := strings.FieldsFunc(string(file), func(r rune) bool { return r == '\n' || r == '\r' })
		var cost float64
		counts := p.QueryText(fmt.Sprintf("select count(*), %q from delivery.adult group by 2", name))
		for counted := range strings.SplitSeq(counts, "; ") {
			number, label, _ := strings.Cut(counted, " ")
			rows, err := strconv.ParseFloat(number, 64)
			projecttest.Must(t, err)
			lacks := func(line string) bool { return !slices.Contains(strings.Split(line, ";"), label) }
			covered := len(slices.DeleteFunc(slices.Clone(lines), lacks))
			cost += rows * float64(covered-1) / float64(len(lines)-1)
		}
		product *= 1 + cost/float64(got.InputRows)
	}
	if loss := math.Pow(product, 1.0/9) - 1; math.Abs(loss-got.Loss) > 1e-9 {
		t.Errorf("the report has a loss of %v, and the rows %v", got.Loss, loss)
	}
}

func TestAStreamWithoutAHoldRecodesEachMicroBatch(t *testing.T) {
	p := projecttest.New(t, visits+`
      - {sql: from raw.visits, stream: true, to: delivery.a,
         anonymize: {hold: 0s, recoding: local, columns: {zip: {prefix: auto}}}}
`)
	p.Edit("area: protected", "area: protected, mode: append")
	writeVisits(p, patients(1, 3, "70173"), patients(4, 6, "70190"))
	p.MustRun()
	writeVisits(p, patients(7, 11, "70173"))
	p.MustRun()
	p.WantRows("select zip, count(*) from delivery.a group by all order by 1", "701** 6; 70173 5")
	p.WantVerified()
}
