package executor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
)

// wantRecord compares what the trail has of some actions, the oldest first.
func (p *project) wantRecord(actions string, want ...string) {
	p.t.Helper()
	var got []string
	for _, e := range slices.Backward(p.audit()) {
		if slices.Contains(strings.Fields(actions), e.Action) && !strings.HasPrefix(e.Object, "erasure ") {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s %t %s %s", e.Object, e.Allowed, e.Outcome, e.Detail)))
		}
	}
	if !slices.Equal(got, want) {
		p.t.Errorf("the trail of %s has\n%q, want\n%q", actions, got, want)
	}
}

func TestTheTrailSaysWhatCameOfEachAction(t *testing.T) {
	p, ctx := newLabelled(t), t.Context()
	ana, err := p.Principal("ana")
	must(t, err)

	request, err := p.Service().RequestClearance(ctx, ana, contract.ClearanceRequest{Scope: "raw", Purpose: "a study"})
	must(t, err)
	_, err = p.Service().DecideClearance(ctx, owner, request.ID, false)
	must(t, err)
	_, err = p.Service().DecideClearance(ctx, owner, request.ID, true)
	wantError(t, err, "revoked already")
	p.wantRecord(
		"request_clearance manage_clearances approve_clearance",
		"raw true done",
		"raw true done refuse",
		"raw true failed conflict",
	)

	_, err = p.Service().Labels.Reclassify(
		ctx,
		owner,
		contract.Reclassification{Column: "raw.crm.plan", Class: catalog.Quasi, Reason: "rare"},
	)
	must(t, err)
	_, err = p.Service().Labels.Reclassify(
		ctx,
		owner,
		contract.Reclassification{Column: "raw.crm.spend", Class: "none"},
	)
	wantError(t, err, "no steward has given")
	_, err = p.Service().Labels.Reclassify(ctx, ana, contract.Reclassification{Column: "raw.crm.plan", Class: "none"})
	wantError(t, err, "ana may not")
	p.wantRecord(
		"reclassify",
		"raw.crm.plan true done quasi: rare",
		"raw.crm.spend true failed none: invalid",
		"raw.crm.plan false  none",
	)

	_, err = p.Service().Privacy.Erase(
		ctx,
		owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: "3"}, DryRun: true},
	)
	must(t, err)
	_, err = p.Service().Privacy.Erase(
		ctx,
		owner,
		contract.ErasureRequest{Subject: contract.Subject{Kind: "customer", Value: "nobody"}},
	)
	wantError(t, err, "no table has a row")
	p.wantRecord("erase", "customer true rehearsed preview", "customer true started", "customer true failed not found")

	_, err = p.Backup(ctx, owner, p.keyFile)
	wantError(t, err, "a backup replaces nothing")
	p.wantRecord("back_up", "true started", "true failed invalid")
}
