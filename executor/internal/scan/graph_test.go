package scan_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
)

// named returns a dataset of an event, with some facets.
func named(namespace, name, facets string) string {
	return fmt.Sprintf(`{"namespace": %q, "name": %q, "facets": {%s}}`, namespace, name, facets)
}

func symlinkTo(namespace, name string) string {
	return fmt.Sprintf(`"symlinks": {"identifiers": [{"namespace": %q, "name": %q, "type": "TABLE"}]}`, namespace, name)
}

func copiedFrom(namespace, name, from, into string) string {
	return fmt.Sprintf(
		`"columnLineage": {"fields": {%q: {"inputFields": [{"namespace": %q, "name": %q, "field": %q}]}}}`,
		into,
		namespace,
		name,
		from,
	)
}

func (p *project) personal(name string) lineage.Graph {
	p.T.Helper()
	g, err := p.Service().Personal(p.T.Context(), projecttest.Owner, contract.Ref{Name: name}, time.Time{})
	projecttest.Must(p.T, err)
	return g
}

func (p *project) impact(r contract.Ref) (names []string) {
	p.T.Helper()
	page, err := p.Service().Impact(p.T.Context(), projecttest.Owner, r, lineage.Options{})
	projecttest.Must(p.T, err)
	for _, a := range page.Items {
		names = append(names, a.Name)
	}
	return names
}

func TestSymlinksMakeOneNodeInAnyOrder(t *testing.T) {
	write := func(p *project) {
		facets := symlinkTo("hive://meta", "wh.trips") + "," + copiedFrom("app", "trips", "driver", "who")
		p.report("write", named("app", "trips", ""), named("s3://lake", "wh/trips", facets))
	}
	read := func(p *project) {
		p.report(
			"read",
			named("hive://meta", "wh.trips", ""),
			named("bi", "report", copiedFrom("hive://meta", "wh.trips", "WHO", "name")),
		)
	}
	for _, order := range [][]func(*project){{write, read}, {read, write}} {
		p := newProject(t, "", nil)
		order[0](p)
		between := time.Now()
		order[1](p)
		explore := func(r contract.Ref, o lineage.Options) lineage.Graph {
			g, err := p.Service().Lineage(t.Context(), projecttest.Owner, r, o)
			projecttest.Must(t, err)
			return g
		}
		for _, r := range []contract.Ref{{Namespace: "app", Name: "trips"}, {Namespace: "s3://lake", Name: "wh/trips"}, {Namespace: "bi", Name: "report"}} {
			wantSame(
				t,
				"flows",
				edgesOf(explore(r, lineage.Options{}), "feeds"),
				"trips > wh.trips",
				"wh.trips > report",
			)
		}
		driver := contract.Ref{Namespace: "app", Name: "trips", Column: "driver"}
		wantSame(
			t,
			"columns",
			edgesOf(explore(driver, lineage.Options{}), "direct"),
			"trips.driver > wh.trips.WHO",
			"wh.trips.WHO > report.name",
		)
		wantSame(t, "impact", p.impact(driver), "wh.trips", "report")
		middle := explore(
			contract.Ref{Namespace: "s3://lake", Name: "wh/trips"},
			lineage.Options{Direction: "upstream", Depth: 1},
		)
		projecttest.WantContains(t, fmt.Sprint(middle.Nodes), "{s3://lake wh/trips}")
		if past := explore(
			contract.Ref{Namespace: "hive://meta", Name: "wh.trips"},
			lineage.Options{AsOf: between},
		); len(
			past.Edges,
		) != 1 {
			t.Errorf("after one event, the edges were %+v", past.Edges)
		}
	}
}

func TestEventsMeetScannedTablesAndLeaveThemAsTheyAre(t *testing.T) {
	const schema = `"schema": {"fields": [{"name": "contact"}, {"name": "other"}]}`
	send := func(p *project) {
		people := named(namespace, "d.staging.people", schema)
		p.report("columns", people, named("bi", "mailing", copiedFrom(namespace, "d.staging.people", "contact", "to")))
		p.report("whole", people, named(namespace, "d.marts.copy", ""))
	}
	for _, isScannedFirst := range []bool{true, false} {
		p := newProject(t, warehouse, leaky().model("marts.copy", "select null as contact, null as id"))
		if isScannedFirst {
			p.wantScan(leak)
		}
		send(p)
		p.wantScan(leak, "exposure d.marts.copy.contact")
		send(p)
		to, err := p.Service().Describe(
			t.Context(),
			projecttest.Owner,
			contract.Ref{Namespace: "bi", Name: "mailing.to"},
		)
		projecttest.Must(t, err)
		if !to.Columns[0].Has(catalog.Identifier) || !p.column("d.staging.people.contact").Has(catalog.Identifier) {
			t.Errorf("the mailing is %+v", to)
		}
		wantSame(
			t,
			"flows",
			edgesOf(p.personal(""), "direct"),
			"d.public.customer.email > d.staging.people.contact",
			"d.staging.people.contact > d.marts.list.token",
			"d.staging.people.contact > d.marts.list.n",
			"d.staging.people.contact > mailing.to",
		)
	}
}

const lakeWithFiles = `
sources:
  crm: {file: in/*.csv, columns: {id: {class: identifier, subject: customer}, email: identifier}}
sinks:
  out: {file: out.csv, protected: true}
pipelines:
  main:
    steps:
      - {from: crm, to: raw.crm, area: protected}
      - {sql: select email from raw.crm, sink: out}
      - {sql: select 1 as one, to: delivery.one}
`

func TestSourcesSinksAndTablesMeetTheFilesThatJobsReport(t *testing.T) {
	p := newProject(t, lakeWithFiles, nil)
	p.WriteFile("in/a.csv", "id,email\n1,a@example.org\n2,b@example.org\n")
	p.WantRun("ok ok ok")
	wantSame(t, "place", p.describe("source.crm").Places, "in/*.csv")
	in, out := filepath.Join(p.Dir, "in"), filepath.Join(p.Dir, "out.csv")
	p.report("export", named("crm", "contacts", ""), named("file", in, ""))
	p.report("copy", named("file", in, ""), named("bi", "copy", ""))
	p.report("mail", named("file", out, ""), named("bi", "mailing", ""))
	p.report(
		"chart",
		named("file", filepath.Join(p.Dir, ".sluice/lake/open/delivery/one"), ""),
		named("bi", "chart", ""),
	)

	wantSame(
		t,
		"impact",
		p.impact(contract.Ref{Namespace: "crm", Name: "contacts"}),
		in,
		"copy",
		"source.crm",
		"raw.crm",
		"sink.out",
		out,
		"mailing",
	)
	wantSame(t, "impact of a table", p.impact(contract.Ref{Name: "delivery.one"}), "chart")
	wantSame(
		t,
		"personal",
		edgesOf(p.personal("source.crm"), "feeds"),
		in+" > source.crm",
		in+" > copy",
		"sink.out > "+out,
		out+" > mailing",
	)
	projecttest.WantContains(t, fmt.Sprint(p.Erase("customer", "1").Unreached),
		"source contacts in crm", "source "+in+" in file", "sink copy in bi", "sink mailing in bi")
}
