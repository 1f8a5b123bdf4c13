package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
)

func (a *app) auditCommand() *cobra.Command {
	var f service.AuditFilter
	var limit int
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List the gate's decisions; with --json, each with its whole input",
		Args:  cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			if limit < 0 || f.Before < 0 {
				return fault.Invalidf("--limit and --before cannot be negative")
			}
			r := client.Request{Path: []string{"audit"}, Query: map[string]string{
				"before":    fmt.Sprint(f.Before),
				"principal": f.Principal,
				"action":    f.Action,
				"object":    f.Object,
				"run":       f.Run,
				"denied":    fmt.Sprint(f.Denied),
			}}
			entries, err := client.List[catalog.AuditEntry](ctx, c, r, limit)
			slices.Reverse(entries)
			return show(a, entries, err, a.out.audit)
		}),
	}
	flags := cmd.Flags()
	flags.IntVar(&limit, "limit", 50, "how many of the newest entries to list; 0 lists all")
	flags.Int64Var(&f.Before, "before", 0, "list the entries before this `number`")
	flags.StringVar(&f.Principal, "principal", "", "only this `user`'s")
	flags.StringVar(&f.Action, "action", "", "only this action, such as write or query")
	flags.StringVar(&f.Object, "object", "", "only those whose object has this `text`")
	flags.StringVar(&f.Run, "run", "", "only those of the run with this `id`")
	flags.BoolVar(&f.Denied, "denied", false, "only denials")
	var head string
	verify := &cobra.Command{
		Use:   "verify",
		Short: "Check the hash chain of the audit trail",
		Args:  cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			r := client.Request{Path: []string{"audit", "verify"}, Query: map[string]string{"head": head}}
			return fetch(ctx, a, c, r, func(v service.Verified) {
				a.out.line("The audit trail is intact: %s, with the head %s", count(v.Entries, "decision"), v.Head)
			})
		}),
	}
	verify.Flags().StringVar(&head, "head", "",
		"a `hash` from an earlier check, to find out whether the trail was cut short since")
	cmd.AddCommand(verify, a.archiveCommand())
	return cmd
}

func (p *printer) audit(entries []catalog.AuditEntry) {
	rows := [][]string{{"#", "time", "principal", "action", "object", "decision", "detail"}}
	for _, e := range entries {
		decision := strings.TrimSuffix("allowed: "+e.Outcome, ": ")
		if !e.Allowed {
			decision = "denied: " + ruleList(e.Violations)
		}
		if e.Outcome == audit.Closed {
			decision += " (closed)"
		}
		if len(e.Access) > 0 {
			decision += " (masked)"
		}
		if len(e.Warnings) > 0 {
			decision += "; warned: " + ruleList(e.Warnings)
		}
		number := strconv.FormatInt(e.Sequence, 10)
		when := e.Time.Format(time.RFC3339)
		rows = append(rows, []string{number, when, e.Principal, e.Action, e.Object, decision, e.Detail})
	}
	p.table(rows, map[int]bool{0: true})
}

// ruleList names the rules of sorted violations or warnings, each once.
func ruleList(all []catalog.Violation) string {
	var rules []string
	for _, v := range all {
		rules = append(rules, v.Rule)
	}
	return strings.Join(slices.Compact(rules), ", ")
}
