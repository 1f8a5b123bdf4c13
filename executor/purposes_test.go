package executor_test

import (
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/internal/service"
)

const purposesDefinition = `
users:
  kim: {roles: [data_scientist]}
  sue: {roles: [data_scientist]}
  eve: {roles: [engineer], clearance: [raw, harmonized]}
  sam: {roles: [steward], clearance: [raw, harmonized]}
tables:
  raw.bills: {readers: [everyone]}
sources:
  crm: {file: crm.csv, columns: {id: {class: identifier, subject: customer}, name: identifier, "*": public}}
pipelines:
  main:
    steps:
      - {from: crm, to: raw.bills, area: protected}
      - {from: crm, to: raw.visits, area: protected}
      - {from: crm, to: raw.mails, area: protected}
      - {sql: "select id, name from raw.bills", to: harmonized.copy, area: protected}
      - {sql: "from harmonized.copy", to: harmonized.seen, area: protected, mode: view}
      - {sql: "select b.id from raw.bills b join raw.visits using (id)", to: harmonized.shared, area: protected}
      - {sql: "select b.id from raw.bills b join raw.mails using (id)", to: harmonized.disjoint, area: protected}
`

// newPurposeful returns a project whose tables were written before any of them had purposes.
func newPurposeful(t *testing.T) *projecttest.Project {
	p := projecttest.New(t, purposesDefinition)
	p.WriteFile("crm.csv", "id,name,plan\n1,Ann,gold\n")
	p.MustRun()
	p.Edit("  raw.bills: {readers: [everyone]}", `  raw.bills:
    purposes: [billing, Research]
    access: [{to: [sue], columns: {name: redact}}]
  raw.visits: {purposes: [research, marketing]}
  raw.mails: {purposes: [marketing]}`)
	return p
}

// grant gives a user a clearance, and returns the note on its request.
func grant(p *projecttest.Project, name, scope, purpose string) string {
	p.T.Helper()
	request := contract.ClearanceRequest{Scope: scope, Purpose: purpose}
	requested, err := p.Service().RequestClearance(p.T.Context(), user(p, name), request)
	projecttest.Must(p.T, err)
	_, err = p.Service().DecideClearance(p.T.Context(), projecttest.Owner, requested.ID, true)
	projecttest.Must(p.T, err)
	return requested.Note
}

func TestAClearanceOpensATableAndWhatIsMadeOfItOnlyForItsPurposes(t *testing.T) {
	p := newPurposeful(t)
	wantQuery(p, "kim", "from harmonized.copy", "clearance request harmonized.copy --purpose 'billing'")
	projecttest.WantContains(t, grant(p, "kim", "raw.bills", "marketing"), "kept for billing or Research")
	grant(p, "kim", "harmonized", "marketing")
	for _, table := range []string{"raw.bills", "harmonized.copy", "harmonized.seen", "harmonized.shared"} {
		wantQuery(p, "kim", "from "+table, "purpose: "+table+" is kept for")
	}
	grant(p, "kim", "harmonized", "Billing")
	wantQuery(p, "kim", "from harmonized.copy, harmonized.seen", "")
	wantQuery(p, "kim", "from harmonized.shared", "is kept for Research,")
	wantQuery(p, "kim", "from harmonized.disjoint", "raw.bills and raw.mails, which have no purpose in common")
	grant(p, "kim", "harmonized.shared", "research")
	wantQuery(p, "kim", "from harmonized.shared", "")
}

func TestAnOldVersionKeepsThePurposesOfWhatItWasMadeFrom(t *testing.T) {
	p := newPurposeful(t)
	p.Edit("select id, name from raw.bills", "select id, name from raw.mails")
	p.MustRun()
	grant(p, "kim", "harmonized", "marketing")
	wantQuery(p, "kim", "from harmonized.copy, harmonized.seen", "")
	wantQuery(p, "kim", "from harmonized.copy at (version => 1)", "is kept for billing or Research")
}

func TestAClearanceForAnotherPurposeLeavesTheMasksOn(t *testing.T) {
	p := newPurposeful(t)
	grant(p, "sue", "raw", "marketing")
	wantQuery(p, "sue", "select name from raw.bills", "")
	wantQuery(p, "sue", "select id from raw.bills", "hidden-column")
	grant(p, "sue", "raw", "billing")
	wantQuery(p, "sue", "select id from raw.bills", "")
}

func TestAStandingClearanceRunsStepsAndExportsButReadsNothingWithPurposes(t *testing.T) {
	p := newPurposeful(t)
	wantQuery(p, "eve", "from harmonized.copy", "purpose")
	report, err := p.Run(t.Context(), user(p, "eve"), executor.RunOptions{Full: true})
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok ok ok ok ok ok ok")
	report, err = p.Save(t.Context(), user(p, "eve"), "from raw.mails", "explorative.mine", false)
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "denied")

	_, err = p.Service().Privacy.ExportSubject(
		t.Context(),
		user(p, "sam"),
		contract.Subject{Kind: "customer", Value: "1"},
	)
	projecttest.Must(t, err)
}

func TestAnAuthorReadsTheirTableOnlyForThePurposesOfItsOrigins(t *testing.T) {
	p := newPurposeful(t)
	grant(p, "kim", "raw.mails", "marketing")
	report, err := p.Save(t.Context(), user(p, "kim"), "from raw.mails", "explorative.mine", false)
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok")
	wantQuery(p, "kim", "from explorative.mine", "")
	p.Edit("raw.mails: {purposes: [marketing]}", "raw.mails: {purposes: [support]}")
	wantQuery(p, "kim", "from explorative.mine", "clearance request raw.mails --purpose 'support'")
}

func TestAnOpenTableWithPurposesNeedsClearance(t *testing.T) {
	p := newTagged(t, noSecretsForKim).Project
	p.Edit("users:", "tables: {harmonized.goods: {purposes: [pricing]}}\nusers:")
	wantQuery(p, "kim", "from harmonized.goods", "kept for certain purposes")
	wantQuery(p, "kim", "from delivery.outlays", "kept for certain purposes")
	grant(p, "kim", "harmonized.goods", "pricing")
	wantQuery(p, "kim", "from harmonized.goods", "")
}

// newWithRejectedRows returns a project that has run once. It has quarantined a row of raw.nums, and put a message for
// raw.readings among the dead letters.
func newWithRejectedRows(t *testing.T, tables string) *projecttest.Project {
	p := projecttest.New(t, tables+`
users: {kim: {roles: [data_scientist]}}
sources:
  nums: {file: nums.csv, columns: {n: public}}
  sensors: {http: true, columns: {"*": public, value: {class: public, type: double}}}
pipelines:
  main:
    steps:
      - {from: nums, to: raw.nums, expectations: [{name: positive, check: n > 0, action: quarantine}]}
      - {from: sensors, to: raw.readings}
`)
	p.WriteFile("nums.csv", "n\n1\n-1\n")
	p.Send(`{"value": 1}`, `{"value": "high"}`)
	p.MustRun()
	return p
}

func TestTheRowsThatAnOpenTableWithPurposesSetsAsideNeedClearanceToo(t *testing.T) {
	p := newWithRejectedRows(t, "tables: {raw.nums: {purposes: [counting]}, raw.readings: {purposes: [counting]}}")
	wantQuery(p, "kim", "from raw.nums_quarantine", "kept for certain purposes")
	wantQuery(p, "kim", "from raw.readings_dead_letters", "kept for certain purposes")
	grant(p, "kim", "raw", "counting")
	wantQuery(p, "kim", "from raw.nums_quarantine, raw.readings_dead_letters", "")
}

func TestAStandingClearanceChecksAForeignKeyToATableWithPurposes(t *testing.T) {
	p := newPurposeful(t)
	p.Edit("tables:", "tables:\n  harmonized.copy: {schema: evolve, columns: {id: {references: raw.visits.id}}}")
	report, err := p.Run(t.Context(), user(p, "eve"), executor.RunOptions{Full: true})
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok ok ok ok ok ok ok")
}

func TestItemsOnTheRowsOfAViewAreForThoseWhoMayQueryIt(t *testing.T) {
	p := newTagged(t, noSecretsForKim).Project
	place := service.Place{Dataset: "delivery.outlays", Row: map[string]string{"sku": "A"}}
	content := service.Content{Context: "note", Category: "business", Properties: []byte(`{"text": "haggled"}`)}
	item, err := p.Service().Attach(t.Context(), projecttest.Owner, place, content)
	projecttest.Must(t, err)
	p.Edit("users:", "tables: {harmonized.goods: {purposes: [pricing]}}\nusers:")
	hits := func() int {
		q := search.Query{Text: "haggled"}
		found, err := p.Service().Search(t.Context(), user(p, "kim"), q, contract.Paging{Limit: 1})
		projecttest.Must(t, err)
		return found.Total
	}
	if hits() != 0 {
		t.Error("the item is found without clearance")
	}
	_, err = p.Service().Item(t.Context(), user(p, "kim"), item.Body.ID)
	projecttest.WantError(t, err, "kept for certain purposes")
	grant(p, "kim", "delivery.outlays", "pricing")
	if hits() != 1 {
		t.Error("the item is not found with clearance")
	}
}

func TestTheRowsThatAnOpenTableWithAnAccessListSetsAsideNeedClearance(t *testing.T) {
	p := newWithRejectedRows(t, `
tables:
  raw.nums: {access: [{to: [kim], rows: n > 0}]}
  raw.readings: {access: [{to: [kim], rows: value > 0}]}
`)
	wantQuery(p, "kim", "from raw.nums, raw.readings", "")
	wantQuery(p, "kim", "from raw.nums_quarantine", "limited by an `access` list")
	wantQuery(p, "kim", "from raw.readings_dead_letters", "limited by an `access` list")
	grant(p, "kim", "raw", "mending")
	wantQuery(p, "kim", "from raw.nums_quarantine, raw.readings_dead_letters", "")
}
