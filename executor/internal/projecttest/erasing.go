package projecttest

import (
	"context"
	"strings"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/service"
)

// ChildErasesVariable is set to have the process of StartChild call EraseAndArchive in place of running the project.
const ChildErasesVariable = "SLUICE_TEST_CHILD_ERASES"

// erasedKeys are two people of a Workload.
var erasedKeys = []string{"11", "12"}

// EraseAndArchive archives a Workload's audit trail, erases two of its people, and archives again.
func EraseAndArchive(ctx context.Context, p *executor.Project) error {
	all := service.Archiving{Before: "now"}
	if _, err := p.Service().ArchiveAudit(ctx, Owner, all); err != nil {
		return err
	}
	request := contract.ErasureRequest{Subject: contract.Subject{Kind: "person"}, Values: erasedKeys}
	if _, err := p.Service().Privacy.Erase(ctx, Owner, request); err != nil {
		return err
	}
	_, err := p.Service().ArchiveAudit(ctx, Owner, all)
	return err
}

// WantErasureToRecover checks that the lake is sound after an interrupted EraseAndArchive, and that the same call then
// finishes the work. The workload must have had two batches.
func (w *Workload) WantErasureToRecover() {
	w.T.Helper()
	w.WantVerified()
	Must(w.T, EraseAndArchive(w.T.Context(), w.Project.Project))
	w.WantRows(`select count(*), (select count(*) from raw.people at (version => 1)),
		(select count(*) from harmonized.people at (version => 1)), count(*) filter (id in (`+
		strings.Join(erasedKeys, ", ")+`)) from raw.people`, "38 18 18 0")
	w.WantVerified()
	if listed := w.AuditTrail(); int64(len(listed)) != listed[0].Sequence {
		w.T.Errorf("the audit trail lists %d of its %d entries", len(listed), listed[0].Sequence)
	}
	certificates, err := w.Service().Privacy.Erasures(w.T.Context(), Owner, contract.Paging{Limit: 10})
	Must(w.T, err)
	for _, c := range certificates.Items {
		if c.Status != contract.ErasureDone {
			w.T.Errorf("an erasure is %s", c.Status)
		}
	}
}
