package api

import (
	"cmp"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
)

type getSnapshotInput struct {
	Sources []string `query:"sources" doc:"The default is all; others keep what the project's snapshot has of them"`
}

type testRequest struct {
	Pipeline string   `json:"pipeline,omitempty" maxLength:"200" doc:"The default is all those of the project's files"`
	Select   []string `json:"select,omitempty" maxItems:"1000" doc:"Steps or tables, each as NAME, NAME+, +NAME or +NAME+"`
}

func routeDeveloping(r router) {
	handle(r, "POST /tests", "runTests: Run the unit tests of the steps",
		func(c call, in *struct{ Body testRequest }) (contract.TestReport, error) {
			return withEngine(r.server, c, func(c call) (contract.TestReport, error) {
				if c.reloadErr != nil {
					return contract.TestReport{}, cmp.Or(c.Guard.Permit(c.ctx, c.who, "review_policy", ""), c.reloadErr)
				}
				return c.project.Test(c.ctx, c.who, executor.CheckOptions(in.Body))
			})
		})
	handle(r, "GET /snapshot", "getSnapshot: Read the sources' columns, and compare them with the project's snapshot",
		func(c call, in *getSnapshotInput) (contract.SnapshotStatus, error) {
			return withEngine(r.server, c, func(c call) (contract.SnapshotStatus, error) {
				return c.project.Snapshot(c.ctx, c.who, in.Sources...)
			})
		})
}
