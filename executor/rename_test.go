package executor_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/service"
)

const renamable = `
tags: {secret: {follow: true}}
users: {sue: {roles: [engineer]}}
sources:
  crm: {file: "crm/*/*.csv", columns: {id: {class: identifier, subject: customer}, "*": public}}
tables:
  raw.old: {access: [{to: [sue], columns: {id: pseudonymize}}]} #raw
  delivery.old: {readers: [sue]} #delivery
pipelines:
  main:
    steps:
      - {from: crm, to: raw.old, area: protected, mode: append, expectations: [{check: n > 0, action: quarantine}]}
      - {sql: from raw.old, stream: true, to: harmonized.streamed, area: protected}
      - {sql: select id from raw.old, to: delivery.old, anonymize: {columns: {id: pseudonymize}}}
      - {sql: from raw.old, to: harmonized.history, area: protected, mode: history, key: id, order_by: n, deletes: missing}
`

func addDay(p *projecttest.Project, day int) {
	csv := "id,n\n0,-1\n"
	for id := range 5 {
		csv += fmt.Sprintf("person%dz,%d\n", id, day)
	}
	p.WriteFile(fmt.Sprintf("crm/day=%d/part.csv", day), csv)
}

func newRenamable(t *testing.T) *projecttest.Project {
	p := projecttest.New(t, renamable)
	for day := 1; day <= 2; day++ {
		addDay(p, day)
		p.MustRun()
	}
	return p
}

func declareRenames(p *projecttest.Project) {
	p.WriteFile("sluice.yaml", "version: 1\n"+strings.NewReplacer(
		".old", ".new",
		"} #raw", ", renamed_from: raw.old}",
		"} #delivery", ", renamed_from: delivery.old}",
	).Replace(renamable))
	p.Reopen()
}

const renamedCounts = `select (select count(*) from raw.new), (select count(*) from raw.new_quarantine),
	(select count(*) from harmonized.streamed), (select count(*) from harmonized.history), count(*) from raw.new at (version => 1)`

func TestARenameKeepsHistoryMetadataAndPseudonyms(t *testing.T) {
	p := newRenamable(t)
	sue, err := p.Service().Users.User("sue")
	projecttest.Must(t, err)
	masked := func(table string) string {
		var rows projecttest.Rows
		projecttest.Must(t, p.Query(t.Context(), sue, "select min(id) from "+table, &rows))
		return fmt.Sprint(rows)
	}
	released, seenBySue := p.QueryText("select min(id) from delivery.old"), masked("raw.old")
	annotate(p, "raw.old")

	declareRenames(p)
	if masked("raw.old") != seenBySue {
		t.Error("the former name has lost its masks before the rename")
	}
	checked, err := p.Check(t.Context(), projecttest.Owner, "")
	projecttest.Must(t, err)
	projecttest.WantContains(
		t,
		fmt.Sprint(checked.Status, checked.Notes),
		"ok",
		"the next run renames raw.old to raw.new",
	)
	projecttest.WantContains(t, runNotes(p), "raw.old is renamed to raw.new", "raw.old_quarantine is renamed")
	p.WantRows(renamedCounts, "10 2 10 10 5")
	if files := p.StateFiles("lake/protected/raw/old"); len(files) > 0 {
		t.Errorf("%d files are left under the former name", len(files))
	}
	p.WantVerified()

	// The declaration has done its work, and a new table under the former name has nothing to do with this one.
	p.Edit(", renamed_from: raw.old", "")
	p.Edit(", renamed_from: delivery.old", "")
	p.Edit(
		"    steps:\n",
		"    steps:\n      - {sql: select id from raw.new, to: delivery.old, anonymize: {columns: {id: pseudonymize}}}\n",
	)
	addDay(p, 3)
	if notes := runNotes(p); notes != "[]" {
		t.Errorf("the notes are %s", notes)
	}
	p.WantRows(renamedCounts, "15 3 15 15 5")
	p.WantRows("select min(id), count(*) filter (id in (from delivery.old)) from delivery.new", released+" 0")
	if masked("raw.new") != seenBySue {
		t.Error("the mask gives other pseudonyms")
	}
	if about := describe(p, "raw.new").About; about.Description != "The customers" {
		t.Errorf("it is described as %+v", about)
	}
	projecttest.WantContains(t, fmt.Sprint(describe(p, "harmonized.streamed").InheritedTags), "secret raw.new")
	if got := upstreamOf(p, "harmonized.streamed"); got != "harmonized.streamed raw.new source.crm" {
		t.Errorf("the lineage is %s", got)
	}

	projecttest.WantContains(t, p.DecodedFiles(), "note on a row")
	if c := p.Erase("customer", "person1z"); c.Status != contract.ErasureDone {
		t.Errorf("the certificate is %+v", c)
	}
	if items := rowItems(p, "raw.new"); items != 0 || strings.Contains(p.DecodedFiles(), "person1z") {
		t.Errorf("the lake still has the person, or %d notes on their rows", items)
	}
	p.Maintain()
	p.WantVerified()
}

func TestAnErasureWaitsForARenameThatIsDue(t *testing.T) {
	p := newRenamable(t)
	declareRenames(p)
	person := contract.Subject{Kind: "customer", Value: "person1z"}
	for _, isDry := range []bool{true, false} {
		request := contract.ErasureRequest{Subject: person, DryRun: isDry}
		_, err := p.Service().Privacy.Erase(t.Context(), projecttest.Owner, request)
		projecttest.WantError(t, err, "sluice run --select delivery.new")
	}
	p.MustRun()
	if certificate := p.Erase(person.Kind, person.Value); certificate.Status != contract.ErasureDone {
		t.Errorf("the erasure is %s", certificate.Status)
	}
}

func TestARenameNeverReplacesATable(t *testing.T) {
	p := projecttest.New(t, projecttest.Numbers+`      - {from: nums, to: raw.old, mode: append}
      - {sql: from raw.old, stream: true, to: harmonized.nums}
`)
	p.WriteFile("nums1.csv", "n\n1\n")
	p.MustRun()
	// Without renamed_from, the stream takes the row a second time.
	p.Edit("to: raw.old", "to: raw.new")
	p.Edit("from raw.old", "from raw.new")
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok ok")[1].Notes), "all rows of raw.new are added")
	p.WriteFile("nums2.csv", "n\n2\n")
	p.MustRun()
	p.Edit("pipelines:", "tables: {raw.new: {renamed_from: raw.old}}\npipelines:")
	projecttest.WantContains(t, runNotes(p), "both tables exist")
	projecttest.Must(t, drop(p, "raw.new"))
	projecttest.WantContains(t, runNotes(p), "raw.old is renamed to raw.new")
	p.WantRows("from harmonized.nums order by 1", "1; 2")
	p.WantVerified()
}

func TestARenameReachesWhatOtherTablesRememberOfIt(t *testing.T) {
	const definition = `
users: {kim: {roles: [data_scientist], clearance: [harmonized]}}
sources: {crm: {file: crm.csv, columns: {id: {class: identifier, subject: customer}, email: identifier, "*": public}}}
tables: {harmonized.old: {}} #people
pipelines:
  main:
    steps:
      - {from: crm, to: raw.crm, area: protected}
      - {sql: "select id, lower(email) as mail, upper(code) as code from raw.crm", to: harmonized.old, area: protected}
      - {sql: select 1 as n from harmonized.old, to: harmonized.twins, area: protected, mode: append}
      - {sql: select 2 as n from harmonized.old, to: harmonized.twins, area: protected, mode: append}
`
	p := projecttest.New(t, definition)
	p.WriteFile("crm.csv", "id,email,code\n1,Annabella@example.org,a\n2,bob@example.org,b\n")
	p.MustRun()
	kim, err := p.Service().Users.User("kim")
	projecttest.Must(t, err)
	_, err = p.Save(t.Context(), kim, "select mail from harmonized.old", "explorative.mails", false)
	projecttest.Must(t, err)
	p.MustSave("select code from harmonized.old", "explorative.codes")
	projecttest.Must(t, p.Query(t.Context(), kim, "from explorative.mails", &projecttest.Rows{}))

	renamed := strings.NewReplacer(
		".old",
		".new",
		"{}} #people",
		"{purposes: [billing], renamed_from: harmonized.old}}",
	)
	p.WriteFile("sluice.yaml", "version: 1\n# This moves every step to another line.\n"+renamed.Replace(definition))
	p.Reopen()
	p.WantRunWith(executor.RunOptions{DryRun: true}, "unchanged ok unchanged unchanged")
	p.WantRun("unchanged ok unchanged unchanged")
	p.Edit(", renamed_from: harmonized.old", "")

	projecttest.WantError(t, p.Query(t.Context(), kim, "from explorative.mails", &projecttest.Rows{}), "harmonized.new")
	relabelled, err := p.Service().Labels.Reclassify(t.Context(), projecttest.Owner,
		contract.Reclassification{Column: "explorative.codes.code", Class: catalog.Sensitive})
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(relabelled.Tables), "explorative.codes", "harmonized.new")
	p.Erase("customer", "1")
	p.WantRows("from explorative.mails", "bob@example.org")
	p.WantVerified()
}

// From some point on, nothing is written or removed, as after a kill.
func TestAKillDuringRenamesAReplayAndADropLosesNothing(t *testing.T) {
	base := newRenamable(t)
	declareRenames(base)
	addDay(base, 3)
	work := func(p *projecttest.Project, killAt int) (points int) {
		faults := &projecttest.Faults{Fail: func(at int, _ string) error {
			if at < killAt {
				return nil
			}
			return syscall.EIO
		}}
		faulty := p.Intercept(faults.Files, faults.Catalog)
		_, _ = faulty.Run(t.Context(), projecttest.Owner, executor.RunOptions{Replay: []string{"harmonized.streamed"}})
		_, _ = faulty.Service().Lifecycle.Drop(t.Context(), projecttest.Owner, "delivery.new")
		return len(faults.Points)
	}
	points := work(base.Copy(t), math.MaxInt)
	kills := rand.New(rand.NewPCG(17, 3)).Perm(points)
	if !projecttest.FullSize() {
		kills = kills[:3]
	}
	for _, killAt := range kills {
		t.Run(fmt.Sprint(killAt), func(t *testing.T) {
			p := base.Copy(t)
			work(p, killAt)
			p.WantVerified()
			p.MustRun()
			p.WantRows(renamedCounts, "15 3 15 15 5")
			p.Erase("customer", "person1z")
			if strings.Contains(p.DecodedFiles(), "person1z") {
				t.Error("a file that the kill has left still has the person")
			}
		})
	}
}

// annotate describes and tags a table, and attaches a note to one person's rows.
func annotate(p *projecttest.Project, table string) {
	p.T.Helper()
	ctx, ref := p.T.Context(), contract.Ref{Name: table}
	before, err := p.Service().About(ctx, projecttest.Owner, ref)
	projecttest.Must(p.T, err)
	_, err = p.Service().SetAbout(
		ctx,
		projecttest.Owner,
		ref,
		before.ETag,
		metadata.About{Description: "The customers", Tags: []string{"secret"}},
	)
	projecttest.Must(p.T, err)
	row := service.Place{Dataset: table, Row: map[string]string{"id": "person1z"}}
	_, err = p.Service().Attach(
		ctx,
		projecttest.Owner,
		row,
		service.Content{Context: "note", Category: "business", Properties: []byte(`{"text": "note on a row"}`)},
	)
	projecttest.Must(p.T, err)
}

func rowItems(p *projecttest.Project, table string) int {
	p.T.Helper()
	items, err := p.Service().Store.List(p.T.Context(), metadata.ItemRange(metadata.Target{Dataset: table}, true))
	projecttest.Must(p.T, err)
	return len(items)
}
