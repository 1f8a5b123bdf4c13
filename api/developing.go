package api

import (
	"github.com/sluice-data/sluice/internal/contract"
)

type getSnapshotInput struct {
	Sources []string `query:"sources" doc:"The default is all; others keep what the project's snapshot has of them"`
}

func routeDeveloping(r router) {
	handle(r, "GET /snapshot", "getSnapshot: Read the sources' columns, and compare them with the project's snapshot",
		func(c call, in *getSnapshotInput) (contract.SnapshotStatus, error) {
			return withEngine(r.server, c, func(c call) (contract.SnapshotStatus, error) {
				return c.project.Snapshot(c.ctx, c.who, in.Sources...)
			})
		})
}
