package api

import (
	"github.com/sluice-data/sluice/api/internal/params"
	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/internal/service"
)

type listDatasetsInput struct {
	params.Search
	Kind string `query:"kind" enum:"table,source,sink,external,all" default:"table"`
}

type searchInput struct {
	params.Search
	Kind    string `query:"kind" enum:"table,source,sink,external,term,all" default:"all"`
	Context string `query:"context" doc:"Only what has metadata of this context"`
}

func routeCatalog(r router) {
	handle(r, "GET /zones", "listZones: List the zones",
		func(c call, _ *struct{}) (contract.Page[catalog.Zone], error) {
			return c.Zones(c.ctx, c.who)
		})
	handle(r, "GET /datasets", "listDatasets: List datasets by name or, with q, by rank",
		func(c call, in *listDatasetsInput) (contract.Page[contract.Description], error) {
			return c.Datasets(c.ctx, c.who, in.Text, in.Filter(in.Kind), in.Paging)
		})
	handle(r, "GET /search", "search: Search datasets, terms and attached metadata, with facets",
		func(c call, in *searchInput) (service.Found, error) {
			query := search.Query{Text: in.Text, Filter: in.Filter(in.Kind), Context: in.Context}
			return c.Search(c.ctx, c.who, query, in.Paging)
		})
	handle(r, "GET /datasets/{name}", "getDataset: Describe a dataset",
		func(c call, in *params.Dataset) (contract.Description, error) {
			return c.Describe(c.ctx, c.who, in.Ref())
		})
	handle(r, "GET /datasets/{name}/columns", "listColumns: List a dataset's columns",
		func(c call, in *params.Dataset) (contract.Page[contract.DescribedColumn], error) {
			d, err := c.Describe(c.ctx, c.who, in.Ref())
			return contract.Page[contract.DescribedColumn]{Items: d.Columns}, err
		})
	handle(r, "GET /datasets/{name}/columns/{column}", "getColumn: Describe a column",
		func(c call, in *params.Column) (contract.DescribedColumn, error) {
			d, err := c.Describe(c.ctx, c.who, in.Ref())
			if err != nil {
				return contract.DescribedColumn{}, err
			}
			return d.Columns[0], nil
		})
	handle(r, "GET /datasets/{name}/versions", "listVersions: List a table's versions, the newest first",
		func(c call, in *params.DatasetPage) (contract.Page[catalog.Dataset], error) {
			return c.Versions(c.ctx, c.who, in.Ref(), in.Paging)
		})
	handle(r, "GET /datasets/{name}/files", "listFiles: List a table's data files",
		func(c call, in *params.Dataset) (contract.Page[contract.File], error) {
			return c.Files(c.ctx, c.who, in.Ref())
		})
	handle(r, "GET /datasets/{name}/profile", "getProfile: Get a table's profile",
		func(c call, in *params.Dataset) (service.Profile, error) {
			return c.Profile(c.ctx, c.who, in.Ref())
		})
	handle(r, "GET /datasets/{name}/release", "getRelease: Get an anonymized table's release report",
		func(c call, in *params.Dataset) (contract.ReleaseReport, error) {
			return c.Release(c.ctx, c.who, in.Ref())
		})
	handle(r, "GET /datasets/{name}/reads", "listReads: List who has read a table, the latest first",
		func(c call, in *params.DatasetPage) (contract.Page[access.Read], error) {
			return c.Reads(c.ctx, c.who, in.Ref(), in.Paging)
		})
}
