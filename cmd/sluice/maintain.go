package main

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
)

func (a *app) maintainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "maintain",
		Short: "Expire rows, versions and waivers, compact small files, remove orphans, and say what history costs",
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
	p.histories(m.History)
	p.trailSize(m.Audit)
	p.line("`sluice audit archive --before 90d` moves the older ones to compressed files.")
}

// maxHistoriesShown keeps the list readable in a large lake. JSON has all.
const maxHistoriesShown = 20

func (p *printer) histories(all []contract.TableHistory) {
	all = slices.DeleteFunc(slices.Clone(all), func(h contract.TableHistory) bool { return h.Versions < 2 })
	if len(all) == 0 {
		return
	}
	rows := [][]string{{"table", "versions", "current", "only in old versions", "keeps"}}
	for _, h := range all[:min(len(all), maxHistoriesShown)] {
		rows = append(rows, []string{
			h.Table, strconv.Itoa(h.Versions), byteSize(h.CurrentBytes), byteSize(h.OldBytes), cmp.Or(h.Bound, "all"),
		})
	}
	p.line("")
	p.table(rows, map[int]bool{1: true, 2: true, 3: true})
	if more := len(all) - maxHistoriesShown; more > 0 {
		p.line("and %s with less; --json has all", count(int64(more), "table"))
	}
	if i := slices.IndexFunc(all, func(h contract.TableHistory) bool { return h.Fix != "" }); i >= 0 {
		p.line("Old versions also make erasures slower. To bound them, %s.", all[i].Fix)
	}
	p.line("")
}
