package main

import (
	"context"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
)

func subjectFlags(cmd *cobra.Command, s *contract.Subject) {
	flags := cmd.Flags()
	flags.StringVar(&s.Kind, "subject", "", "the `KIND` of person, as the sources declare it")
	flags.StringVar(&s.Value, "value", "",
		"their key or, with --by, another identifier; - reads it from standard input")
	flags.StringVar(&s.By, "by", "", "the `COLUMN` of that identifier, such as email")
	flags.BoolVar(
		&s.All,
		"all",
		false,
		"take the rows in doubt too: all with the identifier of --by, "+
			"and those of referenced keys that were once another's",
	)
	cmd.MarkFlagsRequiredTogether("subject", "value")
}

// readValue reads the subject's value from standard input if it is "-", which keeps it out of the shell's history.
func readValue(s *contract.Subject) error {
	if s.Value != "-" {
		return nil
	}
	text, err := io.ReadAll(io.LimitReader(os.Stdin, 1<<16))
	s.Value = strings.TrimRight(string(text), "\r\n")
	return err
}

func (a *app) eraseCommand() *cobra.Command {
	var r contract.ErasureRequest
	var resume, history bool
	cmd := &cobra.Command{
		Use:   "erase --subject KIND --value VALUE",
		Short: "Remove a person from every table and old version, and keep them out",
		Example: "  sluice erase --subject customer --value 42 --dry-run\n" +
			"  sluice erase --subject customer --by email --value -",
		Args: cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			switch {
			case history:
				return list(ctx, a, c, route("erasures"), 0, a.out.certificates)
			case resume:
				request := client.Request{Method: http.MethodPost, Path: []string{"erasures", "resume"}}
				return list(ctx, a, c, request, 0, a.out.certificates)
			}
			if err := readValue(&r.Subject); err != nil {
				return err
			}
			request := client.Request{Path: []string{"erasures"}, Body: r}
			certificate, err := client.Get[contract.Certificate](ctx, c, request)
			err = show(a, certificate, err, a.out.certificate)
			return failIf(certificate.Status == contract.ErasureIncomplete, err)
		}),
	}
	subjectFlags(cmd, &r.Subject)
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "say what would be done, and change nothing")
	cmd.Flags().BoolVar(&resume, "resume", false, "finish the erasures that were interrupted")
	cmd.Flags().BoolVar(&history, "list", false, "show the certificates of all erasures")
	cmd.MarkFlagsOneRequired("subject", "resume", "list")
	cmd.MarkFlagsMutuallyExclusive("subject", "resume", "list")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "resume")
	cmd.AddCommand(a.liftCommand())
	return cmd
}

func (a *app) liftCommand() *cobra.Command {
	var r contract.Lifting
	cmd := &cobra.Command{
		Use:   "lift [ERASURE NAME]",
		Short: "Remove the doubtful tombstones, or those of one name from one erasure",
		Long: "`sluice erase --list` shows each erasure's tombstones by name. " +
			"The rows that they kept out can be loaded again.",
		Example: "  sluice erase lift\n" +
			"  sluice erase lift 20240131T120000000-abcdef 'subject customer' --reason 'the number was given to a " +
			"new customer'",
		Args: noneOrExactly(2),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				r.Erasure, r.Name = args[0], args[1]
			}
			return fetch(ctx, a, c, client.Request{Path: []string{"erasures", "lift"}, Body: r}, a.out.lifted)
		}),
	}
	cmd.Flags().StringVar(&r.Reason, "reason", "", "why; required with a name")
	return cmd
}

func (p *printer) lifted(l contract.Lifted) {
	if l.Count == 0 {
		p.line("No tombstone is doubtful.")
		return
	}
	p.line("Lifted %s.", count(int64(l.Count), "tombstone"))
	if len(l.Tables) > 0 {
		p.line("These tables may lack rows: %s", strings.Join(l.Tables, ", "))
		p.line(
			"`sluice run --full` loads an overwritten table again. " +
				"An appended or merged one needs one run with `mode: overwrite`.",
		)
	}
}

func (a *app) subjectCommand() *cobra.Command {
	var s contract.Subject
	export := &cobra.Command{
		Use:   "export --subject KIND --value VALUE",
		Short: "Print all that the lake holds about a person, as JSON",
		Args:  cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			if err := readValue(&s); err != nil {
				return err
			}
			request := client.Request{Path: []string{"subject-exports"}, Body: s}
			return fetch(ctx, a, c, request, func(e contract.SubjectExport) { a.out.json(e) })
		}),
	}
	subjectFlags(export, &s)
	must(export.MarkFlagRequired("subject"))
	return group("subject", "Answer a person's request for access", export)
}

func (p *printer) certificates(all []contract.Certificate) {
	if len(all) == 0 {
		p.line("No erasure was found.")
	}
	for _, c := range all {
		p.certificate(c)
	}
}

func (p *printer) certificate(c contract.Certificate) {
	if c.Status == contract.ErasurePlanned {
		p.line("A dry run, so nothing was changed. The erasure of this %s would do this:", c.Subject)
	} else {
		p.line("Erasure %s of one %s, requested by %s at %s: %s",
			c.ID, c.Subject, c.RequestedBy, formatTime(c.Started), c.Status)
	}
	for _, t := range c.Tables {
		parts := slices.Concat(erasedRows(t.Current, ""), erasedRows(t.Old, " in old versions"))
		if len(parts) == 0 {
			parts = erasedRows(t.ErasedRows, " in all versions together")
		}
		if t.Rebuilt {
			parts = append(parts, "rebuilt")
		}
		parts = append(parts, describeCounts(map[string]int64{"dropped": int64(t.VersionsDropped)}, "old version")...)
		if t.Reason != "" {
			parts = append(parts, t.Reason)
		}
		p.line("  %s: %s", t.Table, strings.Join(parts, "; "))
	}
	if len(c.Kept) > 0 {
		p.line("Tombstones:")
	}
	for _, t := range c.Kept {
		if t.Doubtful {
			p.line("  %s: %d, doubtful; `sluice erase lift` removes them", t.Name, t.Count)
		} else {
			p.line("  %s: %d", t.Name, t.Count)
		}
	}
	if len(c.Unreached) > 0 {
		p.line("Not reached:")
	}
	for _, u := range c.Unreached {
		p.line("  the %s %s: %s", u.Kind, u.Name, u.Reason)
	}
}

func erasedRows(rows contract.ErasedRows, where string) []string {
	return describeCounts(map[string]int64{
		"deleted" + where: rows.Deleted, "redacted" + where: rows.Redacted,
		"retained" + where: rows.Retained, "of others withheld" + where: rows.Withheld,
	}, "row")
}

// describeCounts describes the counts that are not zero, as in "2 rows deleted".
func describeCounts(counts map[string]int64, noun string) (parts []string) {
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		if counts[what] > 0 {
			parts = append(parts, count(counts[what], noun)+" "+what)
		}
	}
	return parts
}
