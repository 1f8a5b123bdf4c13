package main

import (
	"context"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the catalog and the lake's files, but never the master key, to a new zip archive",
		Example: "  sluice backup /mnt/backups/monday.zip\n" +
			"  sluice -C new-folder restore --backup /mnt/backups/monday.zip",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inProject(cmd, executor.Options{},
				func(ctx context.Context, p *executor.Project, who policy.Principal) error {
					summary, err := p.Backup(ctx, who, filepath.Clean(a.path(args[0])))
					if err == nil && summary.NeedsMasterKey {
						defer a.err.line(
							"THE MASTER KEY IS NOT IN THE BACKUP. " +
								"Without it the protected tables are lost, so keep a copy of it, " +
								"apart from the backup.",
						)
					}
					return show(a, summary, err, func(s executor.BackupSummary) {
						a.out.line("Backed up %s in %s to %s.",
							count(int64(s.Tables), "table"), count(int64(s.Files), "file"), args[0])
					})
				})
		},
	}
}

func (a *app) restoreBackup(cmd *cobra.Command, file string) error {
	return a.inProject(cmd, executor.Options{Importing: true},
		func(ctx context.Context, p *executor.Project, who policy.Principal) error {
			summary, err := p.RestoreBackup(ctx, who, a.path(file))
			if summary.ForgetsSpending {
				defer a.err.line("warning: what private reports have spent of the privacy budget since %s is "+
					"forgotten; lower `policy.privacy_budget` by that much before they run again",
					summary.Taken.Format(time.RFC3339))
			}
			return show(a, summary, err, func(s executor.BackupSummary) {
				a.out.line("Restored %s in %s, as of %s.",
					count(int64(s.Tables), "table"), count(int64(s.Files), "file"), s.Taken.Format(time.RFC3339))
				if s.NeedsMasterKey {
					a.out.line("It opens with the master key of that time.")
				}
				a.out.line("Check it with `sluice verify`, and repeat every erasure made since: those people are back.")
			})
		})
}
