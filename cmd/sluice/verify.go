package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) verifyCommand() *cobra.Command {
	var heads []string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check the lake's files, its catalog, the audit trail and the anonymity of every release",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.inProject(cmd, executor.Options{},
				func(ctx context.Context, p *executor.Project, who policy.Principal) error {
					v, err := p.Verify(ctx, who, heads...)
					return failIf(len(v.Findings) > 0, show(a, v, err, a.out.verification))
				})
		},
	}
	cmd.Flags().StringSliceVar(&heads, "head", nil,
		"a `hash` from an earlier check, to find out whether the audit trail was cut short since")
	return cmd
}

// verificationMethods describes each method by which a release's anonymity is checked.
var verificationMethods = map[string]string{
	"subjects": "measured again",
	"rows":     "counted in rows, since it has no subject column",
	"cells":    "as reported, since an aggregate shows only its cells",
}

func (p *printer) verification(v executor.Verification) {
	p.line("Checked %s, %s and %s.",
		count(int64(v.Tables), "table"), count(int64(v.Versions), "version"), count(int64(v.DataFiles), "data file"))
	if v.Unsummed > 0 {
		p.line("Decoded %s for want of a checksum.", count(int64(v.Unsummed), "data file"))
	}
	p.line("Followed the audit trail through %s, to the head %s", count(v.AuditEntries, "decision"), v.AuditHead)
	for _, r := range v.Releases {
		if r.Method == "ledger" {
			p.line("%s: %s with noise, looked up in the privacy ledger", r.Table, count(r.Groups, "cell"))
			continue
		}
		figures := fmt.Sprintf("k = %d (required: %d)", r.K, r.RequiredK)
		for _, name := range slices.Sorted(maps.Keys(r.L)) {
			figures += fmt.Sprintf(", l = %d for %s", r.L[name], name)
		}
		for _, name := range slices.Sorted(maps.Keys(r.T)) {
			figures += fmt.Sprintf(", t = %.4f for %s", r.T[name], name)
		}
		p.line("%s: %s in %s, %s", r.Table, figures, count(r.Groups, "group"), verificationMethods[r.Method])
	}
	for _, f := range v.Findings {
		p.line("%s: %s: %s\n    fix: %s", f.Check, f.Object, f.Problem, f.Fix)
	}
	if len(v.Findings) == 0 {
		p.line("Nothing is wrong.")
	} else {
		p.line("%s.", count(int64(len(v.Findings)), "finding"))
	}
}
