package mask_test

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

func TestMain(m *testing.M) {
	executor.WorkerMain()
	m.Run()
}

const clinic = `
users:
  sue: {roles: [business_user], attributes: {area: 010, areas: ["010", 202]}}
  ana: {roles: [business_user]}
  eve: {roles: [engineer], attributes: {area: "202"}}
  kim: {roles: [data_scientist], clearance: [delivery], attributes: {area: "202"}}
sources:
  people:
    file: people.csv
    columns:
      id: {class: identifier, subject: person, type: integer}
      name: identifier
      zip: {class: quasi, type: string}
      born: quasi
      job: quasi
      note: unclassified
      "*": public
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
      - {sql: from raw.people, to: delivery.people, area: protected}
`

const people = `id,name,zip,born,job,note,spend,plan
1,Ada,01067,1990-03-04,nurse,write to ada@example.org,12.5,basic
2,Bo,01099,1975-11-30,pilot,7,30,basic
3,Cy,20255,1961-01-02,nurse,,99,gold
`

const ownArea = `rows: "zip[1:3] = user_attribute('area')"`

// lake is a project whose users query it.
type lake struct{ *projecttest.Project }

// defineClinic gives delivery.people an access list. More steps, and then more tables, may follow.
func defineClinic(t *testing.T, list, steps, tables string) lake {
	t.Helper()
	p := projecttest.New(t, clinic+steps+"tables:\n  delivery.people: {access: ["+list+"]}\n"+tables)
	p.WriteFile("people.csv", people)
	p.WriteFile("jobs.csv", "cook,food\nnurse,health\n")
	return lake{p}
}

func newClinic(t *testing.T, list string) lake {
	t.Helper()
	l := defineClinic(t, list, "", "")
	l.MustRun()
	return l
}

// useWorkers has queries run as a server's do, in sessions that are kept from one to the next.
func (l lake) useWorkers() {
	l.T.Helper()
	opened, err := executor.Open(
		l.T.Context(),
		executor.Options{Dir: l.Dir, QueryMemory: 256 << 20, QueryWorkers: true},
	)
	projecttest.Must(l.T, err)
	l.T.Cleanup(func() { projecttest.Must(l.T, opened.Close()) })
	l.Project.Project = opened
}

func (l lake) user(name string) policy.Principal {
	l.T.Helper()
	who, err := l.Principal(name)
	projecttest.Must(l.T, err)
	return who
}

func (l lake) query(user, sql string) (projecttest.Rows, error) {
	l.T.Helper()
	var rows projecttest.Rows
	err := l.Query(l.T.Context(), l.user(user), sql, &rows)
	return rows, err
}

// wantSeen checks a user's result, given in the form "1 a; 2 b".
func (l lake) wantSeen(user, sql, want string) {
	l.T.Helper()
	rows, err := l.query(user, sql)
	if got := strings.Join(rows, "; "); err != nil || got != want {
		l.T.Errorf("%s: %s\n got %s (%v)\nwant %s", user, sql, got, err, want)
	}
}

func (l lake) wantDenied(user, sql string, parts ...string) {
	l.T.Helper()
	_, err := l.query(user, sql)
	wantDenial(l.T, err, parts...)
}

func wantDenial(t *testing.T, err error, parts ...string) {
	t.Helper()
	if fault.KindOf(err) != fault.Denied {
		t.Errorf("got %v, want a denial", err)
		return
	}
	projecttest.WantContains(t, err.Error(), parts...)
}
