package api

import "github.com/sluice-data/sluice/internal/service"

func routePrivacy(r router) {
	handle(
		r,
		"GET /reclassifications",
		"listReclassifications: List the stewards' labels, and the tables that are closed",
		func(c call, _ *struct{}) (service.Relabelled, error) {
			return c.Lake.Reclassified(c.ctx, c.who)
		},
	)
	handle(
		r,
		"POST /reclassifications",
		"reclassify: Give a column a restricted class, and close what then breaks the policy",
		func(c call, in *struct{ Body service.Reclassification }) (service.Relabelled, error) {
			return c.Lake.Reclassify(c.ctx, c.who, in.Body)
		},
	)
	handle(
		r,
		"GET /erasures",
		"listErasures: List the certificates of erasures, the newest first",
		func(c call, in *service.Paging) (service.Page[service.Certificate], error) {
			return c.Lake.Erasures(c.ctx, c.who, *in)
		},
	)
	handle(
		r,
		"POST /erasures",
		"erase: Erase a person",
		func(c call, in *struct{ Body service.ErasureRequest }) (service.Certificate, error) {
			return c.Lake.Erase(c.ctx, c.who, in.Body)
		},
	)
	handle(
		r,
		"POST /erasures/resume",
		"resumeErasures: Finish the erasures that were interrupted",
		func(c call, _ *struct{}) (page service.Page[service.Certificate], err error) {
			page.Items, err = c.Lake.ResumeErasures(c.ctx, c.who)
			return page, err
		},
	)
	handle(
		r,
		"POST /erasures/lift",
		"liftTombstones: Remove doubtful tombstones, or some of one erasure",
		func(c call, in *struct{ Body service.Lifting }) (service.Lifted, error) {
			return c.Lake.LiftTombstones(c.ctx, c.who, in.Body)
		},
	)
	handle(
		r,
		"POST /subject-exports",
		"exportSubject: Get all that the lake holds about a person",
		func(c call, in *struct{ Body service.Subject }) (service.SubjectExport, error) {
			return c.Lake.ExportSubject(c.ctx, c.who, in.Body)
		},
	)
	handle(
		r,
		"POST /maintenance",
		"maintain: Expire rows and versions, compact files and remove orphans",
		func(c call, _ *struct{}) (service.Maintenance, error) {
			return c.Lake.Maintain(c.ctx, c.who)
		},
	)
}
