package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) auditCommand() *cobra.Command {
	var before int64
	var limit int
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List the gate's decisions; with --json, each with its whole input",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if limit < 0 || before < 0 {
				return fault.Invalidf("--limit and --before cannot be negative")
			}
			return a.inProject(cmd.Context(), false, func(ctx context.Context, p *executor.Project, who policy.Principal) error {
				entries, err := p.Audit(ctx, who, before, limit)
				slices.Reverse(entries)
				return show(a, entries, err, a.out.audit)
			})
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 50, "how many of the newest entries to list; 0 lists all")
	cmd.Flags().Int64Var(&before, "before", 0, "list the entries before this `number`")
	cmd.AddCommand(&cobra.Command{
		Use:   "verify",
		Short: "Check the hash chain of the audit trail",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.inProject(cmd.Context(), false, func(ctx context.Context, p *executor.Project, who policy.Principal) error {
				last, err := p.VerifyAudit(ctx, who)
				return show(a, map[string]any{"entries": last.Sequence, "head": last.Hash}, err, func(map[string]any) {
					a.out.line("The audit trail is intact: %s, with the head %s", count(last.Sequence, "decision"), last.Hash)
				})
			})
		},
	})
	return cmd
}

func (p *printer) audit(entries []catalog.AuditEntry) {
	rows := [][]string{{"#", "time", "principal", "action", "object", "decision"}}
	for _, e := range entries {
		decision := strings.TrimSuffix("allowed: "+e.Outcome, ": ")
		if !e.Allowed {
			var rules []string
			for _, v := range e.Violations {
				rules = append(rules, v.Rule)
			}
			decision = "denied: " + strings.Join(slices.Compact(rules), ", ")
		}
		rows = append(rows, []string{strconv.FormatInt(e.Sequence, 10), e.Time.Format(time.RFC3339), e.Principal, e.Action, e.Object, decision})
	}
	p.table(rows, map[int]bool{0: true})
}
