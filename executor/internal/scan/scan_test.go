package scan_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/lineage"
)

// leaky has an open mart that a hash of the e-mail address reaches, and a count of them.
func leaky() *artifacts {
	return newArtifacts().
		model(
			"staging.people",
			"select id, name, email as contact, country from d.public.customer",
			"id",
			"name",
			"contact",
			"country",
		).
		model(
			"marts.list",
			"select country, md5(contact) as token, count(contact) as n from d.staging.people group by 1, 2",
			"country",
			"token",
			"n",
		)
}

const leak = "exposure d.marts.list.token"

func TestAClassFlowsIntoAnOpenMartAndNothingLiftsIt(t *testing.T) {
	p := newProject(t, warehouse+"    columns: {marts.list.token: public}", leaky())
	f := p.wantScan(leak).Findings[0]
	projecttest.WantContains(
		t,
		f.Message,
		"this model puts an e-mail address into d.marts.list.token, which is open",
		"dbt's meta",
	)
	if path := strings.Join(
		f.Path,
		" ",
	); path != "d.public.customer.email d.staging.people.contact d.marts.list.token" || f.File != "models/list.sql" ||
		!f.New {
		t.Errorf("the finding is %+v", f)
	}
	if token := p.column("d.marts.list.token"); !token.Inferred || !token.Has(catalog.Identifier) {
		t.Errorf("the token is %+v", token)
	}
	if email, n := p.column(
		"d.public.customer.email",
	), p.column(
		"d.marts.list.n",
	); email.Inferred ||
		len(n.Classes) > 0 {
		t.Errorf("the address is %+v, and its count %+v", email, n)
	}
	edge := p.lineage("d.marts.list.token", lineage.Options{Direction: "upstream", Depth: 1}).Edges
	projecttest.WantContains(t, fmt.Sprint(edge), "md5(contact)", "dbt://p model.p.list")
	if p.wantScan(leak).Findings[0].New {
		t.Error("a finding is new twice")
	}
}

func TestSearchFindsARenamedCopyOutside(t *testing.T) {
	p := newProject(t, warehouse, leaky().model("staging.later", "select contact as reach from d.staging.people"))
	p.wantScan(leak)
	found, err := p.Service().Search(
		t.Context(),
		projecttest.Owner,
		search.Query{Text: "email"},
		contract.Paging{Limit: 10},
	)
	projecttest.Must(t, err)
	projecttest.WantContains(
		t,
		fmt.Sprint(found.Items),
		"{contact d.public.customer.email}",
		"{reach d.public.customer.email}",
	)
	if len(found.Items) != 3 {
		t.Errorf("a hash is no copy, and the hits are %+v", found.Items)
	}
}

func TestADryRunReviewsChangedSQLAndStoresNothing(t *testing.T) {
	a := newArtifacts().model("marts.list", "select country from d.public.customer", "country")
	p := newProject(t, warehouse, a)
	p.wantScan()
	// As after `dbt compile`, catalog.json does not have the new column.
	a.model("marts.list", "select * from d.public.customer", "country").write(p)
	report, err := p.tryScan(contract.ScanRequest{DryRun: true})
	projecttest.Must(t, err)
	wantFindings(t, report, "exposure d.marts.list.email")
	latest, err := p.Service().Systems.LatestScan(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	wantFindings(t, latest)
	wantSame(t, "edges", p.directlyInto("d.marts.list"), "d.public.customer.country > d.marts.list.country")
}

func TestSQLThatDoesNotBindIsCoarse(t *testing.T) {
	p := newProject(t, warehouse, newArtifacts().
		model("marts.odd", "select xmlelement(name a, country) as x from d.public.customer where name = 'Secret'", "x").
		model("marts.unknown", "select nothing from d.public.customer").
		model("marts.called", "select country, public.f(id, 'Secret') as f from d.public.customer", "country", "f"))
	report := p.wantScan("exposure d.marts.odd.x", "exposure d.marts.unknown.*", "exposure d.marts.called.f")
	projecttest.WantContains(t, report.Findings[0].Message, "may put")
	projecttest.WantContains(
		t,
		notesOf(report),
		"the lineage of d.marts.odd is coarse",
		"the column nothing",
		"cannot look into gives f",
	)
	wantSame(
		t,
		"edges",
		p.directlyInto("d.marts.odd"),
		"d.public.customer.id ~ d.marts.odd.x",
		"d.public.customer.name ~ d.marts.odd.x",
		"d.public.customer.email ~ d.marts.odd.x",
		"d.public.customer.country ~ d.marts.odd.x",
	)
	wantSame(t, "edges", p.directlyInto("d.marts.called.country"), "d.public.customer.country > d.marts.called.country")
	p.wantNotOnDisk("Secret")
}

func TestAManifestWithoutSQLRemovesNoLineage(t *testing.T) {
	p := newProject(t, warehouse, leaky())
	p.wantScan(leak)
	before := p.directlyInto("d.marts.list")
	leaky().uncompiled().write(p)
	projecttest.WantContains(
		t,
		notesOf(p.wantScan(leak)),
		"no compiled SQL for staging.people, marts.list",
		"dbt docs generate",
	)
	wantSame(t, "edges", p.directlyInto("d.marts.list"), before...)

	// What a changed model does is not known, so any of its columns may now hold the address.
	leaky().model("marts.list", "select 1 from d.staging.people", "country", "token", "n").uncompiled().write(p)
	p.wantScan(leak, "exposure d.marts.list.country", "exposure d.marts.list.n")
	leaky().write(p)
	p.wantScan(leak)
	wantSame(t, "edges", p.directlyInto("d.marts.list"), before...)
}

func TestARescanMarksWhatHasGoneAndKeepsWhatPeopleEntered(t *testing.T) {
	p := newProject(t, warehouse, leaky())
	p.wantScan(leak)
	for _, name := range []string{"d.marts.list", "d.staging.people.name"} {
		_, err := p.Service().SetAbout(
			t.Context(),
			projecttest.Owner,
			contract.Ref{Name: name},
			"",
			metadata.About{Description: "Ours"},
		)
		projecttest.Must(t, err)
	}
	whileThere := time.Now()
	newArtifacts().model("staging.people", "select id from d.public.customer", "id", "name").write(p)
	wantSame(t, "gone", p.wantScan().Systems[0].Gone, "d.marts.list")
	list, name := p.describe("d.marts.list"), p.column("d.staging.people.name")
	if list.Scanned.Gone.IsZero() || name.Gone.IsZero() || list.About.Description != "Ours" ||
		name.About.Description != "Ours" {
		t.Errorf("the mart is %+v, and the column %+v", list, name)
	}
	wantSame(t, "edges", p.directlyInto("d.marts.list"))
	past := p.lineage("d.marts.list", lineage.Options{Direction: "upstream", Depth: 1, AsOf: whileThere})
	wantSame(t, "past edges", edgesOf(past, "feeds"), "d.staging.people > d.marts.list")

	leaky().write(p)
	p.wantScan(leak)
	list, name = p.describe("d.marts.list"), p.column("d.staging.people.name")
	if !list.Scanned.Gone.IsZero() || !name.Gone.IsZero() || name.About.Description != "Ours" {
		t.Errorf("the mart is %+v, and the column %+v", list, name)
	}
	p.wantScan(leak)
	if again := p.describe("d.marts.list"); !again.Updated.Equal(list.Updated) {
		t.Error("a scan that found nothing new has written the dataset")
	}
}

func TestZonesHoldThroughDatasetsWithoutOne(t *testing.T) {
	a := newArtifacts().
		model("staging.people", "select country from d.public.customer").
		model("marts.list", "select * from d.staging.people")
	p := newProject(t, warehouse+`    zones: {landing: ["public.*"], delivery: ["marts.*"]}`, a)
	f := p.wantScan("zone-flow d.marts.list").Findings[0]
	wantSame(t, "path", f.Path, "d.public.customer", "d.staging.people", "d.marts.list")
	p.Edit("landing:", "raw:")
	p.wantScan()
}

func TestAStewardsLabelFlowsAtOnceAndOutlastsScans(t *testing.T) {
	p := newProject(t, warehouse, leaky())
	p.wantScan(leak)
	label := func(class catalog.Class) (contract.Relabelled, error) {
		request := contract.Reclassification{Namespace: namespace, Column: "d.public.customer.country", Class: class}
		return p.Service().Labels.Reclassify(t.Context(), projecttest.Owner, request)
	}
	result, err := label(catalog.Quasi)
	projecttest.Must(t, err)
	wantSame(t, "relabelled", result.Tables, "d.public.customer", "d.staging.people", "d.marts.list")
	if !p.column("d.marts.list.country").Has(catalog.Quasi) {
		t.Error("the label has not reached the mart")
	}
	p.wantScan(leak, "exposure d.marts.list.country")
	_, err = label("none")
	projecttest.Must(t, err)
	p.wantScan(leak)
	_, err = label("none")
	projecttest.WantError(t, err, "no steward has given d.public.customer.country a class")
}

func TestWaiversAndAProjectsOwnRules(t *testing.T) {
	const waiver = "    waivers: [{rule: exposure, columns: [marts.list.token], reason: salted, approved_by: sam, expires: 2999-01-01}]"
	p := newProject(t, warehouse+waiver, leaky())
	p.wantScan()
	p.Edit("approved_by: sam", "approved_by: ana")
	p.wantScan(leak, "waiver d.marts.list")
	p.WriteFile("policies/own.rego", `package sluice
warnings contains {"rule": "described", "column": c.name, "message": "describe it"} if {
	input.outside.area == "open"
	some c in input.outside.columns
	c.name == "n"
	not "checked" in c.tags
}`)
	p.Edit("approved_by: ana", "approved_by: sam")
	p.wantScan("described d.marts.list.n")
	_, err := p.Service().SetAbout(
		t.Context(),
		projecttest.Owner,
		contract.Ref{Name: "d.marts.list.n"},
		"",
		metadata.About{Tags: []string{"checked"}},
	)
	projecttest.Must(t, err)
	p.wantScan()
}

func TestAFindingIsNewWhenMoreFlowsIntoIt(t *testing.T) {
	const waiver = "\n    waivers: [{rule: exposure, columns: [marts.waived.x], reason: coarse, approved_by: sam, expires: 2999-01-01}]"
	marts := func(expression string) *artifacts {
		sql := "select " + expression + " as x from d.public.customer"
		return newArtifacts().model("marts.plain", sql).model("marts.waived", sql)
	}
	const columns = "    columns: {public.customer.country: quasi, public.customer.name: quasi}"
	p := newProject(t, warehouse+columns+waiver, nil)
	wantNew := func(a *artifacts, want ...string) contract.ScanReport {
		t.Helper()
		a.write(p)
		report := p.wantScan("exposure d.marts.plain.x")
		var datasets []string
		for _, f := range report.NewFindings() {
			datasets = append(datasets, f.Dataset)
		}
		wantSame(t, "new", datasets, want...)
		return report
	}
	waived := wantNew(marts("country"), "d.marts.plain").Waived
	projecttest.WantContains(t, fmt.Sprint(waived), "a quasi-identifier into d.marts.waived.x", "sam: coarse")
	wantNew(marts("lower(country)"))
	grown := wantNew(marts("country || name"), "d.marts.plain", "d.marts.waived").Findings[0]
	wantSame(t, "origins", []string{fmt.Sprint(grown.Origins)},
		"[{d.public.customer.country quasi} {d.public.customer.name quasi}]")
	wantNew(marts("name"))
	p.Edit("reason: coarse", "reason: agreed again")
	wantNew(marts("email"), "d.marts.plain")
}

func TestALabelOnAColumnThatHasGoneIsAGap(t *testing.T) {
	notes := func(column string) *artifacts { return leaky().model("staging.notes", "select 1 as "+column) }
	p := newProject(t, warehouse+"    columns: {staging.notes.body: public}", notes("body"))
	p.wantScan(leak)
	label := func(class catalog.Class) {
		request := contract.Reclassification{Column: "d.staging.notes.body", Class: class}
		_, err := p.Service().Labels.Reclassify(t.Context(), projecttest.Owner, request)
		projecttest.Must(t, err)
	}
	gaps := func(a *artifacts) string {
		a.write(p)
		return fmt.Sprint(p.wantScan(leak).Systems[0].Gaps)
	}
	label(catalog.Sensitive)
	const stranded = "d.staging.notes.body has gone"
	renamed := gaps(notes("bodies"))
	projecttest.WantContains(t, renamed, stranded, `did you mean "staging.notes.bodies"`)
	projecttest.WantContains(t, gaps(leaky()), stranded, "which has no table staging.notes")
	label("none")
	if left := gaps(leaky()); strings.Contains(left, stranded) {
		t.Errorf("the gaps are still %s", left)
	}
}

func TestAMisspeltOutsideNameGetsTheRightOne(t *testing.T) {
	p := newProject(t, warehouse, leaky())
	p.wantScan(leak)
	for _, name := range []string{"d.marts.List", "d.marts.lsit", "marts.list", "d.marts.lits.token"} {
		_, err := p.Service().Personal(t.Context(), projecttest.Owner, contract.Ref{Name: name}, time.Time{})
		projecttest.WantError(t, err, "there is no dataset "+name, `did you mean "d.marts.list"`)
	}
}

func TestPersonalDataIsFollowedFromOneColumn(t *testing.T) {
	p := newProject(t, warehouse+"    columns: {public.customer.name: identifier}", leaky())
	p.wantScan(leak)
	wantSame(t, "flows", edgesOf(p.personal("d.public.customer.name"), "direct"),
		"d.public.customer.name > d.staging.people.name")
}

func TestMisspeltPatternsAndUndeclaredNamesAreNoted(t *testing.T) {
	a := newArtifacts().model("mart.list", "select name from d.public.customer")
	p := newProject(t, warehouse+"    columns: {public.customer.nam: identifier}", a)
	report := p.wantScan()
	projecttest.WantContains(t, notesOf(report), "marts.* matches no table", "public.customer.nam matches no column")
	projecttest.WantContains(t, fmt.Sprint(report.Suggestions), "public.customer.name identifier")
}

func TestWhatMayHideAFindingIsAGap(t *testing.T) {
	a := leaky().
		model("marts.names", "select name as who from d.public.customer").
		model("marts.hidden", "select * from public.people()").
		model("marts.tagged", "select 1 as n, 2 as m")
	a.nodes["model.p.tagged"].(object)["tags"] = []string{"PII"}
	const waiver = "    waivers: [{rule: exposure, columns: [marts.lsit.token], reason: r, approved_by: sam, expires: 2999-01-01}]\n"
	p := newProject(t, warehouse+waiver+`    exclude: ["staging.*"]`, a)
	report := p.wantScan()
	projecttest.WantContains(
		t,
		fmt.Sprint(report.Systems[0].Gaps),
		"d.marts.list reads d.staging.people, which is excluded",
		"d.marts.hidden may read tables",
		"dbt marks d.marts.tagged as personal",
	)
	projecttest.WantContains(t, notesOf(report), "names marts.lsit.token, which no scan has found")
	if s := report.Suggestions[0]; s.Column != "public.customer.name" || s.Reaches != "d.marts.names.who" {
		t.Errorf("the first suggestion is %+v", s)
	}

	a.nodes["model.p.tagged"].(object)["columns"] = object{"m": object{"tags": []string{"pii"}}}
	a.write(p)
	p.Edit("staging.*", "nothing.*")
	p.Edit("marts.lsit.token", "d.marts.list.token")
	p.wantScan("exposure d.marts.tagged.m")
}

func TestASystemInAnotherNamespaceIsNotedAndOneThatLeavesHasGone(t *testing.T) {
	const other = "  other: {dbt: target, namespace: \"postgresql://db\"}\n"
	p := newProject(t, warehouse+other, leaky())
	projecttest.WantContains(t, notesOf(p.wantScan(leak)), "d.marts.list is also in "+namespace)
	_, err := p.Service().Describe(t.Context(), projecttest.Owner, contract.Ref{Name: "d.marts.list"})
	projecttest.WantError(t, err, "name the namespace")

	p.WriteFile("sluice.yaml", "version: 1\nsystems:\n"+other)
	p.Reopen()
	latest, err := p.Service().Systems.LatestScan(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	wantFindings(t, latest)
	p.wantScan()
	if p.describe(catalog.ExternalID(namespace, "d.marts.list")).Scanned.Gone.IsZero() {
		t.Error("the mart has not gone")
	}
}

func TestASystemThatCannotBeReadLosesNothing(t *testing.T) {
	p := newProject(t, warehouse, leaky())
	p.wantScan(leak)
	for content, cause := range map[string]string{`{"nodes": {"a`: "not the JSON", `{"results": []}`: "not dbt's manifest", "": "not the JSON"} {
		p.WriteFile("target/manifest.json", content)
		_, err := p.tryScan(contract.ScanRequest{})
		projecttest.WantError(t, err, "system wh", "target/manifest.json", cause)
	}
	projecttest.Must(t, os.Remove(filepath.Join(p.Dir, "target/manifest.json")))
	_, err := p.tryScan(contract.ScanRequest{})
	projecttest.WantError(t, err, "has no manifest.json", "dbt docs generate")
	if fault.KindOf(err) != fault.Invalid || !p.describe("d.marts.list").Scanned.Gone.IsZero() {
		t.Errorf("the error is %v, or the mart has gone", fault.KindOf(err))
	}

	leaky().write(p)
	p.Edit("systems:", "systems:\n  down: {database: {url_env: SLUICE_TEST_UNSET}}")
	projecttest.WantContains(t, p.wantScan(leak).Systems[0].Error, "SLUICE_TEST_UNSET is not set")
	_, err = p.tryScan(contract.ScanRequest{System: "wj"})
	projecttest.WantError(t, err, `no system "wj"`)
}

func TestOnlySomeRolesScan(t *testing.T) {
	p := newProject(t, warehouse, leaky())
	ana, err := p.Principal("ana")
	projecttest.Must(t, err)
	_, err = p.Service().Systems.Scan(t.Context(), ana, contract.ScanRequest{DryRun: true})
	projecttest.WantError(t, err, "ana may not scan")
}

func TestAFollowerScansWhenTheTriggerIsDue(t *testing.T) {
	p := newProject(t, warehouse+"    trigger: {every: 1s}", newArtifacts())
	ctx, stop := context.WithCancel(t.Context())
	var follower sync.WaitGroup
	heard := make(chan executor.StepReport, 100)
	options := executor.RunOptions{Done: func(report executor.StepReport) { heard <- report }}
	follower.Go(func() { p.Follow(ctx, projecttest.Owner, options) })
	defer follower.Wait()
	defer stop()
	await := func(isReached func(contract.ScanReport) bool) {
		for ; ; time.Sleep(50 * time.Millisecond) {
			report, err := p.Service().Systems.LatestScan(t.Context(), projecttest.Owner, "wh")
			projecttest.Must(t, err)
			if isReached(report) {
				return
			}
		}
	}
	await(func(r contract.ScanReport) bool { return r.Systems[0].Datasets == 1 })
	leaky().write(p)
	await(func(r contract.ScanReport) bool { return len(r.Findings) == 1 })
	report := <-heard
	for report.Status == executor.Failed { // a scan may meet the artifacts while they are written
		report = <-heard
	}
	projecttest.WantContains(t, fmt.Sprint(report.Name, report.Notes), "scan wh", "a new finding", "d.marts.list")
}

func TestScansAtOnceAndInBatchesAgreeAndAreBackedUp(t *testing.T) {
	a := leaky()
	previous := "d.staging.people"
	for i := range 600 {
		name := fmt.Sprint("staging.t", i)
		a.model(name, "select * from "+previous)
		previous = "d." + name
	}
	p := newProject(t, warehouse, a.model("marts.last", "select contact from "+previous))
	var scans sync.WaitGroup
	for range 3 {
		other := p.OpenAnother()
		scans.Go(func() {
			if _, err := other.Service().Systems.Scan(
				t.Context(),
				projecttest.Owner,
				contract.ScanRequest{},
			); err != nil {
				t.Error(err)
			}
		})
	}
	scans.Wait()
	backup, _ := p.MustBackUp()
	keyFile := p.KeyFile
	restored := newProject(t, warehouse, a)
	t.Setenv("SLUICE_KEY_FILE", keyFile)
	projecttest.Must(t, restored.RestoreFrom(backup))
	if edges := edgesOf(
		restored.lineage("d.marts.last.contact", lineage.Options{Direction: "upstream"}),
		"direct",
	); len(
		edges,
	) != 602 {
		t.Errorf("%d edges lead to the mart", len(edges))
	}
	f := restored.wantScan(leak, "exposure d.marts.last.contact").Findings[0]
	if f.New || len(f.Path) > 24 || f.Path[0] != "d.public.customer.email" {
		t.Errorf("the finding is %+v", f)
	}
}
