package api

import (
	"github.com/sluice-data/sluice/internal/contract"
)

func routePrivacy(r router) {
	handle(r, "GET /reclassifications",
		"listReclassifications: List the stewards' labels, and the tables that are closed",
		func(c call, _ *struct{}) (contract.Relabelled, error) {
			return c.Labels.Reclassified(c.ctx, c.who)
		})
	handle(r, "POST /reclassifications",
		"reclassify: Give a column a restricted class, and close what then breaks the policy",
		func(c call, in *struct{ Body contract.Reclassification }) (contract.Relabelled, error) {
			return c.Labels.Reclassify(c.ctx, c.who, in.Body)
		})
	handle(r, "GET /erasures", "listErasures: List the certificates of erasures, the newest first",
		func(c call, in *contract.Paging) (contract.Page[contract.Certificate], error) {
			return c.Privacy.Erasures(c.ctx, c.who, *in)
		})
	handle(r, "POST /erasures", "erase: Erase a person",
		func(c call, in *struct{ Body contract.ErasureRequest }) (contract.Certificate, error) {
			return c.Privacy.Erase(c.ctx, c.who, in.Body)
		})
	handle(r, "POST /erasures/resume", "resumeErasures: Finish the erasures that were interrupted",
		func(c call, _ *struct{}) (page contract.Page[contract.Certificate], err error) {
			page.Items, err = c.Privacy.ResumeErasures(c.ctx, c.who)
			return page, err
		})
	handle(r, "POST /erasures/lift", "liftTombstones: Remove doubtful tombstones, or some of one erasure",
		func(c call, in *struct{ Body contract.Lifting }) (contract.Lifted, error) {
			return c.Privacy.LiftTombstones(c.ctx, c.who, in.Body)
		})
	handle(r, "POST /subject-exports", "exportSubject: Get all that the lake holds about a person",
		func(c call, in *struct{ Body contract.Subject }) (contract.SubjectExport, error) {
			return c.Privacy.ExportSubject(c.ctx, c.who, in.Body)
		})
	handle(r, "POST /maintenance", "maintain: Expire rows and versions, compact files and remove orphans",
		func(c call, _ *struct{}) (contract.Maintenance, error) {
			return c.Maintainer.Maintain(c.ctx, c.who)
		})
}
