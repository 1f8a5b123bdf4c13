package report_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const clinicDefinition = `
policy: {enforce: [unmeasured, dominance]}
users:
  steward: {roles: [steward]}
sources:
  doctors:
    file: doctors.csv
    columns: {id: {class: identifier, subject: doctor}, doctor: identifier}
  people:
    file: people.csv
    columns:
      id: {class: identifier, subject: patient}
      area: {class: quasi, type: string}
      doctor_id: {references: doctors.id}
      plan: public
  visits:
    file: visits.csv
    columns: {person_id: {references: people.id}, dose: sensitive, cost: public}
pipelines:
  main:
    steps:
      - {from: doctors, to: raw.doctors, area: protected}
      - {from: people, to: raw.people, area: protected}
      - {from: visits, to: raw.visits, area: protected}
`

type patient struct {
	id int
	// keys has the patient's area and plan. "" stands for NULL.
	keys   map[string]string
	visits []visit
}

type visit struct{ dose, cost int }

// randomPatients are spread unevenly, so that some cells are small and some just large enough.
func randomPatients(random *rand.Rand) []patient {
	areas := []string{"north", "south", "", "east", "west", "isle", "moor", "fen"}
	plans := []string{"basic", "plus", "gold"}
	skewed := func(values []string) string {
		return values[min(int(random.ExpFloat64()*float64(len(values))/4), len(values)-1)]
	}
	patients := make([]patient, 70)
	for i := range patients {
		keys := map[string]string{"area": skewed(areas), "plan": skewed(plans)}
		patients[i] = patient{id: i + 1, keys: keys, visits: randomVisits(random)}
	}
	return patients
}

// randomVisits have mostly no dose, and seldom a huge or a negative one.
func randomVisits(random *rand.Rand) []visit {
	doses := []int{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, -4, 90}
	visits := make([]visit, 1+random.IntN(6))
	for i := range visits {
		visits[i] = visit{dose: doses[random.IntN(len(doses))], cost: random.IntN(50)}
	}
	return visits
}

func newClinic(t *testing.T, patients []patient, steps []string) *projecttest.Project {
	t.Helper()
	p := projecttest.New(t, clinicDefinition+strings.Join(steps, ""))
	p.WriteFile("doctors.csv", "id,doctor\n1,Doctor One\n2,Doctor Two\n")
	writePatients(p, patients)
	return p
}

func writePatients(p *projecttest.Project, patients []patient) {
	people, visits := "id,area,plan,doctor_id\n", "person_id,dose,cost\n"
	for _, who := range patients {
		people += fmt.Sprintf("%d,%s,%s,%d\n", who.id, who.keys["area"], who.keys["plan"], 1+who.id%2)
		for _, v := range who.visits {
			visits += fmt.Sprintf("%d,%d,%d\n", who.id, v.dose, v.cost)
		}
	}
	p.WriteFile("people.csv", people)
	p.WriteFile("visits.csv", visits)
}

// generatedMeasure is an aggregate over visits. A restricted one says what a visit contributes to it.
type generatedMeasure struct {
	sql          string
	contribution func(visit) int
	hasNoShares  bool
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

var measurePool = []generatedMeasure{
	{sql: "sum(cost)"},
	{sql: "max(cost) filter (where cost < 40)"},
	{sql: "sum(dose)", contribution: func(v visit) int { return v.dose }},
	{sql: "round(avg(dose), 6)", contribution: func(v visit) int { return v.dose }},
	{sql: "sum(dose * cost)", contribution: func(v visit) int { return v.dose * v.cost }},
	{sql: "sum(cost) filter (where dose > 3)", contribution: func(v visit) int { return v.cost * oneIf(v.dose > 3) }},
	{sql: "count(*) filter (where dose > 6)", contribution: func(v visit) int { return oneIf(v.dose > 6) }},
	{sql: "sum(case when dose = 0 then 1 else 0 end)", contribution: func(v visit) int { return oneIf(v.dose == 0) }},
	{sql: "median(dose)", contribution: func(v visit) int { return oneIf(v.dose != 0) }, hasNoShares: true},
}

// rowShapes are ways to write the same rows. The first %s is the select list, and the second the GROUP BY.
var rowShapes = []string{
	"select %s from raw.visits v join raw.people p on p.id = v.person_id group by %s",
	"with t as (select area, plan, dose, cost from raw.people p, raw.visits where person_id = id) select %s from t group by %s",
	`with a as (from raw.visits), b as (select * exclude (id, person_id) from raw.people left join a on person_id = id)
		select %s from (select * from b) group by %s`,
	`with t as (select area, plan, dose, cost from raw.visits join raw.people on id = person_id)
		select %s from (from t where cost < 20 union all from t where cost >= 20) group by %s`,
}

// generatedReport selects its keys, its measures as m0 and so on, its cells' rows as n, their sum as all_rows, and as
// level which keys are rolled up.
type generatedReport struct {
	sql      string
	measures []generatedMeasure
}

func randomReport(random *rand.Rand, keys []string) generatedReport {
	var r generatedReport
	keyList := strings.Join(keys, ", ")
	selected := keyList
	for i, pick := range random.Perm(len(measurePool))[:3] {
		r.measures = append(r.measures, measurePool[pick])
		selected += fmt.Sprintf(", %s as m%d", measurePool[pick].sql, i)
	}
	selected += fmt.Sprintf(
		", count(*) as n, sum(count(*)) over (partition by grouping(%s)) as all_rows, grouping(%[1]s) as level",
		keyList,
	)
	groupBy := fmt.Sprintf([]string{"%s", "%s", "rollup (%s)", "cube (%s)"}[random.IntN(4)], keyList)
	r.sql = fmt.Sprintf(rowShapes[random.IntN(len(rowShapes))], selected, groupBy)
	return r
}
