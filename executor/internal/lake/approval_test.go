package lake_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/policy"
)

const (
	peopleTable = "raw.people"
	notApproved = "the gate has not approved"
)

var admin = policy.Principal{Name: "owner", Roles: []string{"admin"}, Clearance: []string{"*"}}

// bareLake is a lake without the rest of the executor. It has one protected table, whose column is an identifier.
type bareLake struct {
	*lake.Lake
	t        *testing.T
	declared *definition.Project
	gate     *lake.Gate
}

func newBareLake(t *testing.T) *bareLake {
	t.Helper()
	dir := t.TempDir()
	l := &bareLake{t: t, declared: definition.Default(dir)}
	var err error
	l.Lake, err = lake.Open(t.Context(), dir, l.declared, false)
	l.must(err)
	t.Cleanup(func() { l.must(l.Close()) })
	l.gate = l.newGate(nil)
	l.must(l.gate.Adopt(t.Context(), true, nil))
	l.must(l.commit(l.nextVersion(l.approveWrite(l.gate, peopleTable, "after"))))
	return l
}

func (l *bareLake) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *bareLake) newGate(settings map[string]any) *lake.Gate {
	l.t.Helper()
	rules, err := policy.Load(l.t.Context(), l.Dir, settings)
	l.must(err)
	return l.NewGate(l.declared, authz.NewGuard(l.declared, rules, l.Catalog, l.Trail), "the test")
}

func (l *bareLake) people() *lake.Table {
	l.t.Helper()
	table, err := l.Table(l.t.Context(), peopleTable)
	l.must(err)
	return table
}

// approve returns the approval of an action that the policy must allow.
func (l *bareLake) approve(gate *lake.Gate, input policy.Input) lake.Approval {
	l.t.Helper()
	input.Principal = admin
	approval, err := gate.Approve(l.t.Context(), input)
	l.must(err)
	return approval
}

func (l *bareLake) approveWrite(gate *lake.Gate, table, phase string) lake.Approval {
	l.t.Helper()
	return l.approve(gate, writeInput(table, phase))
}

func writeInput(table, phase string) policy.Input {
	return policy.Input{
		Action:   "write",
		Object:   table,
		Phase:    phase,
		Step:     &policy.Step{Name: "load", Mode: "replace", Origin: "files"},
		Target:   &policy.Target{Name: table, Zone: "raw", Area: catalog.Protected},
		Measured: &policy.Measured{},
	}
}

func (l *bareLake) nextVersion(approval lake.Approval) lake.Mutation {
	previous := l.people()
	next := *previous
	next.Zone = "raw"
	next.Kind = catalog.Table
	next.Area = catalog.Protected
	next.Version++
	next.Columns = emailAs(catalog.Identifier)
	return lake.Mutation{Kind: lake.Replace, Approval: approval, Previous: previous, Next: &next}
}

func (l *bareLake) relabelling(approval lake.Approval, classes ...catalog.Class) lake.Mutation {
	previous := l.people()
	next := *previous
	next.Columns = emailAs(classes...)
	return lake.Mutation{Kind: lake.Relabel, Approval: approval, Previous: previous, Next: &next}
}

func emailAs(classes ...catalog.Class) []catalog.Column {
	return []catalog.Column{{Name: "email", Type: "VARCHAR", Classes: classes}}
}

func (l *bareLake) commit(mutations ...lake.Mutation) error {
	return l.Commit(l.t.Context(), l.gate, lake.Transaction{Mutations: mutations})
}

// refusal returns the error of a commit that must fail, and leave the table as it was.
func (l *bareLake) refusal(mutations ...lake.Mutation) error {
	l.t.Helper()
	before := l.people().Revisions
	err := l.commit(mutations...)
	if after := l.people().Revisions; err == nil || after != before {
		l.t.Fatalf("the commit has taken the table from %+v to %+v, with the error %v", before, after, err)
	}
	return err
}

func TestACommitNeedsAnApprovalOfThatVeryChange(t *testing.T) {
	l := newBareLake(t)
	_, denied, err := l.gate.Judge(
		t.Context(),
		writeInput(peopleTable, "after"),
		access.Planned{},
	) // by a principal without roles
	l.must(err)
	reclassify := l.approve(l.gate, policy.Input{Action: "reclassify", Object: peopleTable})
	stricter := l.gate.ApproveStricterLabels()
	opened := l.relabelling(reclassify, catalog.Identifier)
	opened.Next.Area = catalog.Open

	refused := map[string]lake.Mutation{
		"no approval":                   l.nextVersion(lake.Approval{}),
		"a denial":                      l.nextVersion(denied),
		"the decision before measuring": l.nextVersion(l.approveWrite(l.gate, peopleTable, "before")),
		"another table's approval":      l.nextVersion(l.approveWrite(l.gate, "raw.other", "after")),
		"another gate's approval":       l.nextVersion(l.approveWrite(l.newGate(nil), peopleTable, "after")),
		"the approval of a query": l.nextVersion(
			l.approve(l.gate, policy.Input{Action: "query", Object: peopleTable}),
		),
		"rows, as a reclassification":    l.nextVersion(reclassify),
		"rows, as stricter labels":       l.nextVersion(stricter),
		"a lifted class, as stricter":    l.relabelling(stricter, catalog.Public),
		"another area, as a relabelling": opened,
	}
	for name, mutation := range refused {
		if err := l.refusal(mutation); !strings.Contains(err.Error(), notApproved) {
			t.Errorf("%s: %v", name, err)
		}
	}

	l.must(l.commit(l.relabelling(stricter, catalog.Identifier, catalog.Sensitive)))
	l.must(l.commit(l.relabelling(reclassify, catalog.Public)))
	if l.people().Restricted() {
		t.Error("the steward's reclassification has not lifted the classes")
	}
}

func TestOneUnapprovedMutationStopsTheWholeCommit(t *testing.T) {
	l := newBareLake(t)
	approved := l.nextVersion(l.approveWrite(l.gate, peopleTable, "after"))
	other := &lake.Table{}
	other.Name = "raw.other"
	err := l.refusal(approved, lake.Mutation{Previous: other, Next: other})
	if !strings.Contains(err.Error(), notApproved+" this change to raw.other") {
		t.Error(err)
	}
}

func TestAGateThatIsNotPinnedCommitsNothing(t *testing.T) {
	l := newBareLake(t)
	l.gate = l.newGate(nil)
	err := l.refusal(l.nextVersion(l.approveWrite(l.gate, peopleTable, "after")))
	if !strings.Contains(err.Error(), "not tied to the rules") {
		t.Error(err)
	}
}

func TestTheSlowerOfTwoWritersGetsAConflict(t *testing.T) {
	l := newBareLake(t)
	approval := l.approveWrite(l.gate, peopleTable, "after")
	slower := l.nextVersion(approval)
	l.must(l.commit(l.nextVersion(approval)))
	if err := l.refusal(slower); !errors.Is(err, catalog.ErrConflict) {
		t.Error(err)
	}
}

func TestNoKindOfChangeCommitsUnderRulesThatWereReplaced(t *testing.T) {
	l := newBareLake(t)
	mutations := map[string]lake.Mutation{
		"a step":      l.nextVersion(l.approveWrite(l.gate, peopleTable, "after")),
		"erasure":     l.nextVersion(l.approve(l.gate, policy.Input{Action: "erase", Object: peopleTable})),
		"maintenance": l.nextVersion(l.approve(l.gate, policy.Input{Action: "maintain", Object: peopleTable})),
		"relabelling": l.relabelling(l.gate.ApproveStricterLabels(), catalog.Identifier, catalog.Sensitive),
	}
	delivery := mutations["a step"]
	delivery.Kind = lake.Prepare
	mutations["a delivery"] = delivery

	l.must(l.newGate(map[string]any{"min_k": 7}).Adopt(t.Context(), true, nil))
	for name, mutation := range mutations {
		err := l.refusal(mutation)
		if _, rulesChanged := errors.AsType[*lake.RulesChangedError](err); !rulesChanged {
			t.Errorf("%s: %v", name, err)
		}
	}

	// Once a run has put the same rules back in force, what they have approved holds again.
	l.must(l.newGate(nil).Adopt(t.Context(), true, nil))
	l.must(l.commit(mutations["a step"]))
}
