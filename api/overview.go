package api

import (
	"github.com/sluice-data/sluice/api/internal/params"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/lineage"
)

// routeOverview adds the routes that a client needs to draw the lake, and to offer only the actions that are allowed.
func routeOverview(r router) {
	handleGraph(r, "GET /lineage/lake", "getLakeLineage: Get every dataset, and the flows between them",
		func(c call, in *params.View) (lineage.Graph, string, error) {
			g, err := c.LakeLineage(c.ctx, c.who, in.AsOf)
			return g, in.Format, err
		})
	handle(r, "GET /permissions", "listPermissions: List which of some actions the caller may take",
		func(c call, in *service.PermissionQuestion) (contract.Page[string], error) {
			return c.Permissions(c.ctx, c.who, *in)
		})
}
