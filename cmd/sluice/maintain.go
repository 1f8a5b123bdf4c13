package main

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
)

func (a *app) maintainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "maintain",
		Short: "Expire rows, versions and waivers, compact small files and remove orphans",
		Args:  cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			request := client.Request{Method: http.MethodPost, Path: []string{"maintenance"}}
			m, err := client.Get[contract.Maintenance](ctx, c, request)
			failed := slices.ContainsFunc(m.Tables, func(t contract.MaintainedTable) bool { return t.Error != "" })
			return failIf(failed, show(a, m, err, a.out.maintenance))
		}),
	}
}

func (p *printer) maintenance(m contract.Maintenance) {
	for _, c := range m.Erasures {
		p.certificate(c)
	}
	for _, t := range m.Tables {
		parts := slices.Concat(
			describeCounts(map[string]int64{"expired": t.RowsExpired}, "row"),
			describeCounts(map[string]int64{"expired": int64(t.VersionsExpired)}, "version"),
			describeCounts(map[string]int64{"compacted": int64(t.FilesCompacted)}, "file"),
		)
		p.line("%s: %s", t.Table, cmp.Or(t.Error, strings.Join(parts, ", ")))
	}
	p.closed(m.Closed)
	p.line("%s removed", count(int64(m.Orphans), "orphaned file"))
}
