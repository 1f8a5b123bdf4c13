package executor_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/policy"
)

const taggedDefinition = `
tags: {secret: {follow: true}}
users:
  eve: {roles: [engineer]}
  sam: {roles: [steward]}
  kim: {roles: [data_scientist]}
sources: {goods: {file: goods.csv}}
pipelines:
  main:
    steps:
      - {from: goods, to: raw.goods}
      - {sql: "select sku, cost as paid from raw.goods", to: harmonized.goods}
      - {sql: "select sku, paid * 2 as price from harmonized.goods", to: delivery.prices}
      - {sql: "select sku, paid as outlay from harmonized.goods", to: delivery.outlays, mode: view}
      - {sql: "select count(paid) as n from harmonized.goods", to: delivery.counts}
`

const noSecretsForKim = `package sluice

violations contains {"rule": "secret", "message": sprintf("%s.%s", [table.name, column.name])} if {
	input.principal.name == "kim"
	some table in input.inputs
	some column in table.columns
	column.used
	"secret" in column.tags
}
`

const noSecretsInDelivery = `package sluice

violations contains {"rule": "secret", "column": column.name, "message": "it is secret"} if {
	input.target.zone == "delivery"
	some column in input.target.columns
	"secret" in column.tags
}
`

// tagged is a project that has run taggedDefinition under one rule of its own.
type tagged struct{ *projecttest.Project }

func newTagged(t *testing.T, rule string) tagged {
	p := tagged{projecttest.New(t, taggedDefinition)}
	p.WriteFile("goods.csv", "sku,cost\nA,1\nB,2\n")
	p.WriteFile("policies/tags.rego", rule)
	p.Reopen()
	p.MustRun()
	return p
}

func user(p *projecttest.Project, name string) policy.Principal {
	who, err := p.Principal(name)
	projecttest.Must(p.T, err)
	return who
}

func (p tagged) annotateAs(name, target string, about metadata.About) error {
	ref, who := contract.Ref{Name: target}, user(p.Project, name)
	old, err := p.Service().About(p.T.Context(), who, ref)
	projecttest.Must(p.T, err)
	ifMatch := old.ETag
	if ifMatch == contract.ETag(catalog.Node{}) {
		ifMatch = ""
	}
	_, err = p.Service().SetAbout(p.T.Context(), who, ref, ifMatch, about)
	return err
}

func (p tagged) tag(target string, tags ...string) {
	p.T.Helper()
	projecttest.Must(p.T, p.annotateAs("eve", target, metadata.About{Tags: tags}))
}

func (p tagged) untagAs(name, target string) error {
	removal := service.TagRemoval{Dataset: target, Tag: "secret", Reason: "it is public"}
	return p.Service().RemoveTag(p.T.Context(), user(p.Project, name), removal)
}

// wantQuery checks that a user's query is denied with a message that has the given text or, for "", allowed.
func wantQuery(p *projecttest.Project, name, sql, denial string) {
	p.T.Helper()
	err := p.Query(p.T.Context(), user(p, name), sql, new(projecttest.Rows))
	if denial == "" {
		projecttest.Must(p.T, err)
	} else {
		projecttest.WantError(p.T, err, "denied by policy", denial)
	}
}

func TestRulesSeeWhatIsSaidOfInputsTargetsAndColumns(t *testing.T) {
	p := newTagged(t, `package sluice

said(x) := [x.tags, x.terms, x.owners, object.get(x, "purpose", "-"), object.get(x, "legal_basis", "-")]

warnings contains {"rule": "said", "message": json.marshal([said(x) | some x in places])} if {
	input.target.name == "harmonized.goods"
	places := [input.inputs[0], input.inputs[0].columns[0], input.target, input.target.columns[0]]
}
`)
	_, err := p.Service().Define(
		t.Context(),
		projecttest.Owner,
		"Article",
		"",
		metadata.Meaning{Definition: "For sale"},
	)
	projecttest.Must(t, err)
	for target, about := range map[string]metadata.About{
		"raw.goods":            {Tags: []string{"gold", "SECRET"}, Owners: []string{"sam"}, Purpose: "sales"},
		"raw.goods.SKU":        {Terms: []string{"article"}, LegalBasis: "contract"},
		"harmonized.goods":     {LegalBasis: "consent"},
		"harmonized.goods.sku": {Tags: []string{"key"}},
	} {
		projecttest.Must(t, p.annotateAs("eve", target, about))
	}
	steps := p.WantRun("unchanged unchanged unchanged unchanged unchanged")
	want := `[[["gold","secret"],[],["sam"],"sales","-"],[[],["Article"],[],"-","contract"],` +
		`[["secret"],[],[],"-","consent"],[["key"],[],[],"-","-"]]`
	if got := steps[1].Warnings[0].Message; got != want {
		t.Errorf("the rule sees %s, want %s", got, want)
	}
}

func TestATagReachesCopiesViewsAndOldVersionsThatExist(t *testing.T) {
	p := newTagged(t, noSecretsForKim)
	p.MustSave("select paid as a from harmonized.goods", "explorative.first")
	p.MustSave("select a as b from explorative.first", "explorative.second")
	p.MustSave("select 1 as a", "explorative.first")
	wantQuery(p.Project, "kim", "from explorative.second", "")

	p.tag("raw.goods.cost", "secret")
	for sql, denial := range map[string]string{
		"select cost from raw.goods":                          "raw.goods.cost",
		"select sku from raw.goods where cost > 1":            "raw.goods.cost",
		"select price from delivery.prices":                   "delivery.prices.price",
		"select outlay from delivery.outlays":                 "delivery.outlays.outlay",
		"from explorative.second":                             "explorative.second.b",
		"from explorative.first at (version => 1)":            "explorative.first.a",
		"from explorative.first":                              "",
		"select sku from raw.goods":                           "",
		"select sku, n from delivery.prices, delivery.counts": "",
	} {
		wantQuery(p.Project, "kim", sql, denial)
	}
	_, err := p.Service().LoadTable(t.Context(), user(p.Project, "kim"), "delivery.prices")
	projecttest.WantError(t, err, "delivery.prices.price")

	described, err := p.Service().Describe(t.Context(), projecttest.Owner, contract.Ref{Name: "explorative.second"})
	projecttest.Must(t, err)
	if got := fmt.Sprint(described.Columns[0].InheritedTags); got != "[{secret raw.goods.cost}]" {
		t.Errorf("the copy is described with %s", got)
	}
}

func TestATagFollowsJoinsRestoresAndReleases(t *testing.T) {
	p := newTagged(t, noSecretsForKim)
	p.tag("raw.goods.cost", "secret")
	p.MustSave("select n from range(9) r(n)", "explorative.numbers")
	p.MustSave("select n from explorative.numbers join raw.goods on n = cost", "explorative.guessed")
	wantQuery(p.Project, "kim", "from explorative.guessed", "explorative.guessed.n")

	p.MustSave("select 1 as n", "explorative.guessed")
	wantQuery(p.Project, "kim", "from explorative.guessed", "")
	report, err := p.Restore(t.Context(), projecttest.Owner, "explorative.guessed", 1)
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok")
	wantQuery(p.Project, "kim", "from explorative.guessed", "explorative.guessed.n")

	released := tagged{projecttest.NewLabelled(t)}
	released.WriteFile("policies/tags.rego", noSecretsForKim)
	released.Edit(
		"users:",
		"tags: {secret: {follow: true}}\nusers:\n  kim: {roles: [data_scientist]}\n  eve: {roles: [engineer]}",
	)
	released.tag("source.crm.plan", "secret")
	wantQuery(released.Project, "kim", "select plan from delivery.totals", "delivery.totals.plan")
	wantQuery(released.Project, "kim", "select n from delivery.totals", "")
}

func TestATagAfterTheLastRunDeniesAnUnchangedStep(t *testing.T) {
	for phase, checked := range map[string]string{"before": "ok ok denied denied ok", "after": "ok ok ok ok ok"} {
		p := newTagged(t, strings.Replace(noSecretsInDelivery, "if {", "if {\n\tinput.phase == \""+phase+"\"", 1))
		p.tag("raw.goods.cost", "secret")
		p.WantRun("unchanged unchanged denied denied unchanged")
		report, err := p.Check(t.Context(), projecttest.Owner, "")
		projecttest.Must(t, err)
		projecttest.WantStatuses(t, report, checked)

		projecttest.Must(t, p.untagAs("sam", "raw.goods.cost"))
		p.WantRun("unchanged unchanged unchanged unchanged unchanged")
	}
}

func TestACheckFollowsATagThroughTablesThatAreNotWrittenYet(t *testing.T) {
	p := newTagged(t, noSecretsInDelivery)
	p.tag("raw.goods.cost", "secret")
	p.Edit(`      - {sql: "select sku, paid * 2 as price from harmonized.goods"`,
		`      - {sql: "select paid as spent from harmonized.goods", to: harmonized.fresh}
      - {sql: "select spent as price from harmonized.fresh"`)
	report, err := p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok ok ok denied denied ok")
}

// interruptedCatalog calls meanwhile just before a commit that writes a table.
type interruptedCatalog struct {
	catalog.Store
	table     string
	meanwhile func()
}

func (c interruptedCatalog) Commit(ctx context.Context, change catalog.Change) error {
	if slices.ContainsFunc(change.Put, func(n catalog.Node) bool { return n.Key == catalog.DatasetKey(c.table) }) {
		c.meanwhile()
	}
	return c.Store.Commit(ctx, change)
}

func TestATagBetweenTheGateAndTheCommitStopsTheCommit(t *testing.T) {
	for _, target := range []string{"source.goods.cost", "harmonized.goods.paid", "delivery.prices.price"} {
		p := newTagged(t, noSecretsInDelivery)
		interrupted := p.Intercept(
			func(files storage.Store) storage.Store { return files },
			func(store catalog.Store) catalog.Store {
				return interruptedCatalog{store, "delivery.prices", sync.OnceFunc(func() { p.tag(target, "secret") })}
			},
		)
		report, err := interrupted.Run(t.Context(), projecttest.Owner, executor.RunOptions{Full: true})
		projecttest.Must(t, err)
		status, version := report.Steps[2].Status, p.Describe("delivery.prices").Version
		if status != executor.Denied || version != 1 {
			t.Errorf("with a tag on %s, the step is %s and its table has version %d", target, status, version)
		}
	}
}

func TestOnlyAStewardTakesAFollowingTagAway(t *testing.T) {
	p := newTagged(t, noSecretsForKim)
	projecttest.Must(t, p.annotateAs("eve", "raw.goods", metadata.About{Owners: []string{"kim"}}))
	p.tag("raw.goods.cost", "secret", "draft")
	for _, name := range []string{"eve", "kim"} {
		denial := name + " may not remove tag secret from raw.goods.cost. Fix: "
		err := p.annotateAs(name, "raw.goods.cost", metadata.About{Tags: []string{"other"}})
		projecttest.WantError(t, err, denial+"`--tag` replaces the whole list of tags, so add `--tag secret`")
		projecttest.WantError(t, p.untagAs(name, "raw.goods.cost"), denial+"ask one of")
		projecttest.WantError(t, p.untagAs(name, "delivery.prices.price"), "may not remove tag")
	}
	// Other tags come and go as ever, and neither another spelling nor a copy's own tags hide this one.
	p.tag("raw.goods.cost", " Secret ")
	p.tag("delivery.prices.price")
	wantQuery(p.Project, "kim", "from delivery.prices", "delivery.prices.price")

	projecttest.Must(t, p.annotateAs("sam", "raw.goods.cost", metadata.About{}))
	entry := p.AuditTrail()[1]
	if got := fmt.Sprint(
		entry.Principal,
		entry.Action,
		entry.Object,
		entry.Detail,
	); got != "samremove_tagraw.goods.costsecret" {
		t.Errorf("the removal is recorded as %+v", entry)
	}
	wantQuery(p.Project, "kim", "from delivery.prices", "")
}

func TestAStewardStopsATagOnlyForTheSQLThatTheyHaveSeen(t *testing.T) {
	p := newTagged(t, noSecretsForKim)
	p.tag("raw.goods.cost", "secret")
	p.MustSave("select sign(paid) as x from harmonized.goods", "explorative.signs")
	p.MustSave("from explorative.signs", "explorative.copy")
	p.MustSave("select x + cost as x from explorative.signs, raw.goods", "explorative.mixed")
	projecttest.WantError(t, p.untagAs("sam", "delivery.counts.n"), "does not have the tag")

	projecttest.Must(t, p.untagAs("sam", "explorative.signs.x"))
	projecttest.WantContains(t, p.AuditTrail()[1].Detail, "secret: it is public")
	wantQuery(p.Project, "kim", "from explorative.signs, explorative.copy", "")
	wantQuery(p.Project, "kim", "from explorative.mixed", "explorative.mixed.x")

	p.MustSave("select paid as x from harmonized.goods", "explorative.signs")
	wantQuery(p.Project, "kim", "from explorative.signs", "explorative.signs.x")
	wantQuery(p.Project, "kim", "from explorative.copy", "")
}

func TestTagsSurviveABackup(t *testing.T) {
	p := newTagged(t, noSecretsForKim)
	p.tag("raw.goods.cost", "secret")
	projecttest.Must(t, p.untagAs("sam", "delivery.prices.price"))
	backup, _ := p.MustBackUp()

	restored := &projecttest.Project{T: t, Dir: t.TempDir()}
	restored.WriteFile("sluice.yaml", p.ReadFile("sluice.yaml"))
	restored.WriteFile("policies/tags.rego", noSecretsForKim)
	projecttest.Must(t, restored.RestoreFrom(backup))
	wantQuery(restored, "kim", "from delivery.outlays", "delivery.outlays.outlay")
	wantQuery(restored, "kim", "from delivery.prices", "")
}

func TestRelabellingSeesTags(t *testing.T) {
	p := tagged{projecttest.NewLabelled(t)}
	p.WriteFile("policies/tags.rego", noSecretsInDelivery)
	p.Edit("users:", "tags: {secret: {follow: true}}\nusers:\n  eve: {roles: [engineer]}")
	p.tag("raw.crm.town", "secret")
	result, err := p.Service().Labels.Reclassify(t.Context(), projecttest.Owner,
		contract.Reclassification{Column: "raw.crm.spend", Class: catalog.Quasi})
	projecttest.Must(t, err)
	i := slices.IndexFunc(result.Closed, func(c contract.ClosedTable) bool { return c.Table == "delivery.rows" })
	if i < 0 || result.Closed[i].Violations[0].Rule != "secret" {
		t.Errorf("closed are %+v", result.Closed)
	}
}

func TestATagStopsAStreamAndASink(t *testing.T) {
	p := tagged{projecttest.New(t, `
tags: {secret: {follow: true}}
users: {eve: {roles: [engineer]}}
sources: {sensors: {http: true, columns: {"*": public, value: {class: public, type: double}}}}
sinks: {partner: {file: out.csv}}
pipelines:
  live:
    steps:
      - {from: sensors, to: raw.readings}
      - {sql: "select value as v from raw.readings", stream: true, to: delivery.readings}
  export:
    steps:
      - {sql: "select v as w from delivery.readings", sink: partner}
`)}
	p.WriteFile(
		"policies/tags.rego",
		strings.Replace(noSecretsInDelivery, `== "delivery"`, `in {"delivery", "sink"}`, 1),
	)
	p.Reopen()
	p.Send(`{"value": 1}`)
	p.MustRun()
	p.tag("raw.readings.value", "secret")
	p.Send(`{"value": 2}`)
	p.WantRunWith(executor.RunOptions{Pipeline: "live"}, "ok unchanged denied")
	p.WantRunWith(executor.RunOptions{Pipeline: "export", Full: true}, "denied")
	p.WantRows("from delivery.readings", "1")
}

func TestAnUpgradeTracesTablesWhoseLineageHasMovedOn(t *testing.T) {
	for _, history := range []string{"", "tables: {explorative.between: {history: 1s}}\n"} {
		p := newTagged(t, noSecretsForKim)
		p.Edit("users:", history+"users:")
		p.MustSave("select paid as a from harmonized.goods", "explorative.between")
		p.MustSave("select a + 1 as b from explorative.between", "explorative.derived")
		p.MustSave("select 1 as a", "explorative.between")
		p.MustSave("select a + 1 as b from explorative.between", "explorative.later")
		p.MustSave("select n from range(9) r(n)", "explorative.numbers")
		p.MustSave("select n from explorative.numbers join raw.goods on n = cost", "explorative.guessed")
		p.MustSave("select paid + 1 as a from harmonized.goods", "explorative.restored")
		p.MustSave("select 1 as a", "explorative.restored")
		_, err := p.Restore(t.Context(), projecttest.Owner, "explorative.restored", 1)
		projecttest.Must(t, err)
		if history != "" {
			time.Sleep(time.Second)
			p.Maintain()
		}
		p.forgetProvenance()

		p.tag("raw.goods.cost", "secret")
		for _, table := range []string{"explorative.derived", "explorative.guessed", "explorative.restored"} {
			wantQuery(p.Project, "kim", "from "+table, "secret: "+table)
		}
		wantQuery(p.Project, "kim", "from explorative.between, explorative.later, explorative.numbers", "")
	}
}

// forgetProvenance opens the project as if a release that kept no provenance had written it.
func (p tagged) forgetProvenance() {
	store := p.Service().Store
	nodes, err := store.List(p.T.Context(), catalog.Range{Kind: provenance.Kind, KeysOnly: true})
	projecttest.Must(p.T, err)
	change := catalog.Change{Delete: []catalog.Key{provenance.InUseKey}}
	for _, n := range nodes {
		change.Delete = append(change.Delete, n.Key)
	}
	projecttest.Must(p.T, store.Commit(p.T.Context(), change))
	p.Reopen()
}

func TestATagOnAColumnReachesTheMessagesOfItsDeadLetters(t *testing.T) {
	p := tagged{projecttest.New(t, `
tags: {secret: {follow: true}}
users: {eve: {roles: [engineer]}, kim: {roles: [data_scientist]}}
sources: {sensors: {http: true, columns: {"*": public, value: {class: public, type: double}, pin: public}}}
pipelines: {live: {steps: [{from: sensors, to: raw.readings}]}}
`)}
	p.WriteFile("policies/tags.rego", noSecretsForKim)
	p.Reopen()
	p.Send(`{"value": 1, "pin": 1234}`, `{"value": "high", "pin": 5678}`)
	p.MustRun()
	p.tag("raw.readings.pin", "secret")
	wantQuery(p.Project, "kim", "select _reason from raw.readings_dead_letters", "")
	wantQuery(p.Project, "kim", "from raw.readings_dead_letters", "raw.readings_dead_letters._message")
}

func TestAForeignKeyUsesOnlyTheColumnThatItLeadsTo(t *testing.T) {
	p := newTagged(t, strings.Replace(noSecretsForKim, `principal.name == "kim"`, `action == "query"`, 1))
	p.tag("raw.goods.cost", "secret")
	p.Edit("users:", "tables: {delivery.prices: {schema: evolve, columns: {sku: {references: raw.goods.sku}}}}\nusers:")
	p.MustRun()
	p.tag("raw.goods.sku", "secret")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok denied ok ok")
}

func TestATagFollowsAViewOverAnOutputThatIsNotCommittedYet(t *testing.T) {
	p := newTagged(t, noSecretsForKim)
	const plain = `{sql: "select sku, 1::bigint as v from raw.goods", to: harmonized.first}`
	p.Edit("pipelines:", `pipelines:
  views: {steps: [{sql: "from harmonized.first", to: harmonized.seen, mode: view}]}
  outputs: {steps: [`+plain+`]}`)
	p.MustRun()
	p.tag("raw.goods.cost", "secret")
	p.Edit(plain, `{sql: "from raw.goods", outputs: [
    {sql: "select sku, cost + 0 as v from input", to: harmonized.first},
    {sql: "from harmonized.seen", to: harmonized.second}]}`)
	p.WantRunWith(executor.RunOptions{Pipeline: "outputs"}, "ok ok")
	wantQuery(p.Project, "kim", "from harmonized.second", "harmonized.second.v")
}
