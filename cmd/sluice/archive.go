package main

import (
	"context"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/service"
)

func (a *app) archiveCommand() *cobra.Command {
	var r service.Archiving
	var listing bool
	cmd := &cobra.Command{
		Use:     "archive --before AGE",
		Short:   "Move old entries from the catalog to compressed files, where they stay readable",
		Example: "  sluice audit archive --before 90d\n  sluice audit archive --before 2024-01-31",
		Args:    cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			if listing {
				return list(ctx, a, c, route("audit", "archives"), 0, a.out.archives)
			}
			return fetch(ctx, a, c, client.Request{Path: []string{"audit", "archives"}, Body: r}, a.out.archived)
		}),
	}
	cmd.Flags().StringVar(&r.Before, "before", "", "the entries older than this `AGE`, such as 90d, or than a date")
	cmd.Flags().BoolVar(&listing, "list", false, "show the archives")
	cmd.MarkFlagsOneRequired("before", "list")
	cmd.MarkFlagsMutuallyExclusive("before", "list")
	return cmd
}

func (p *printer) archived(done service.Archived) {
	if len(done.Archives) == 0 {
		p.line("No entry in the catalog is from before %s.", formatTime(done.Before))
	}
	for _, archive := range done.Archives {
		p.line("Archived the entries %d to %d in %s (%s)",
			archive.First, archive.Last, archive.File, byteSize(archive.Bytes))
	}
	p.trailSize(done.Trail)
}

func (p *printer) archives(all []audit.Archive) {
	if len(all) == 0 {
		p.line("The audit trail has no archive.")
		return
	}
	rows := [][]string{{"first", "last", "from", "until", "size", "file"}}
	for _, archive := range all {
		rows = append(rows, []string{
			strconv.FormatInt(archive.First, 10), strconv.FormatInt(archive.Last, 10),
			formatTime(archive.From), formatTime(archive.Until), byteSize(archive.Bytes), archive.File,
		})
	}
	p.table(rows, map[int]bool{0: true, 1: true, 4: true})
}

func (p *printer) trailSize(size audit.Size) {
	archived := ""
	if size.Archives > 0 {
		archived = ", and " + count(size.ArchivedEntries, "decision") + " in " +
			count(int64(size.Archives), "archive") + " (" + byteSize(size.ArchivedBytes) + ")"
	}
	p.line("The audit trail has %s in the catalog (about %s, since %s)%s.",
		count(size.Entries, "decision"), byteSize(size.Bytes), formatTime(size.Oldest), archived)
}

func byteSize(bytes int64) string {
	return humanize.Bytes(uint64(max(bytes, 0)))
}
