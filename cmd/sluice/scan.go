package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

func (a *app) scanCommand() *cobra.Command {
	var r contract.ScanRequest
	var format string
	var latest bool
	cmd := &cobra.Command{
		Use:   "scan [SYSTEM]",
		Short: "Catalog databases and dbt projects, and find where their personal data goes",
		Long: "It reads the `systems` of sluice.yaml, and copies no rows. It exits with 3 if there are findings,\n" +
			"and with 1 or 2 if a system cannot be read.",
		Example: "  sluice scan\n  sluice scan warehouse --dry-run --format markdown",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			asText, err := a.scanPrinter(format)
			if err != nil {
				return err
			}
			r.System = optionalArg(args)
			request := client.Request{Path: []string{"scans"}, Body: r}
			if latest {
				request = client.Request{
					Path:  []string{"scans", "latest"},
					Query: map[string]string{"system": r.System},
				}
			}
			report, err := client.Get[contract.ScanReport](ctx, c, request)
			return cmp.Or(show(a, report, err, asText), scanOutcome(report))
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&r.DryRun, "dry-run", false, "report what it finds, and store nothing")
	flags.BoolVar(&latest, "latest", false, "show what the scans so far have found, and read no system")
	flags.StringVar(&format, "format", "",
		"text, json, or markdown for a pull request (default: text on a terminal, and else json)")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "latest")
	completeFlag(cmd, "format", "text", "json", "markdown")
	return cmd
}

func (a *app) scanPrinter(format string) (func(contract.ScanReport), error) {
	switch {
	case format == "text", format == "" && a.out.terminal:
		return a.out.scan, nil
	case format == "markdown":
		return a.out.scanAsMarkdown, nil
	case format == "json", format == "":
		return func(r contract.ScanReport) { a.out.json(r) }, nil
	}
	return nil, fault.Invalidf("there is no format %q; use text, json or markdown", format)
}

func scanOutcome(r contract.ScanReport) error {
	if slices.ContainsFunc(r.Systems, func(s contract.ScannedSystem) bool { return s.Error != "" }) {
		return exitCode(exitFailed)
	}
	if len(r.Findings) > 0 {
		return exitCode(exitDenied)
	}
	return nil
}

func findingCount(r contract.ScanReport) string {
	if len(r.Findings) == 0 {
		return "No findings"
	}
	return count(int64(len(r.Findings)+r.Omitted), "finding")
}

func systemSummary(s contract.ScannedSystem) string {
	if s.Error != "" {
		return "could not be read: " + s.Error
	}
	if s.Time.IsZero() {
		return "has not been scanned"
	}
	return fmt.Sprintf("%s in %s, %d new and %d gone; the lineage of %d is exact, and of %d coarse",
		count(int64(s.Datasets), "dataset"), s.Namespace, s.Added, len(s.Gone), s.Exact, s.Coarse)
}

func (p *printer) scan(r contract.ScanReport) {
	for _, s := range r.Systems {
		p.line("%s: %s", s.Name, systemSummary(s))
		for _, name := range s.Gone {
			p.line("    gone: %s", name)
		}
		for _, note := range s.Notes {
			p.line("    note: %s", note)
		}
	}
	p.suggestions(r.Suggestions)
	for _, f := range r.Findings {
		p.line("\n%s: %s", f.Rule, cmp.Or(f.Reason, f.Message))
		path := strings.Join(f.Path, " -> ")
		for _, detail := range [][2]string{{"path:", path}, {"file:", f.File}, {"fix: ", f.Fix}} {
			if detail[1] != "" {
				p.line("    %s %s", detail[0], detail[1])
			}
		}
	}
	p.line("\n%s.", findingCount(r))
	if r.DryRun {
		p.line("This was a dry run, and has stored nothing.")
	}
}

// suggestions prints lines that can be pasted under a system's `columns`.
func (p *printer) suggestions(all []contract.Suggestion) {
	const mostShown = 30
	system := ""
	for _, s := range all[:min(len(all), mostShown)] {
		if s.System != system {
			system = s.System
			p.line(
				"\nThese look personal, and have no class. Declare each under the `columns` of %s, or as public:",
				system,
			)
		}
		p.line("    %q: %s  # %s", s.Column, s.Class, s.Reason)
	}
	if len(all) > mostShown {
		p.line("    and %d more, which --json lists", len(all)-mostShown)
	}
}

// scanAsMarkdown prints a comment for a pull request. New findings come first, and those that do not fit are counted.
func (p *printer) scanAsMarkdown(r contract.ScanReport) {
	const mostShown = 50
	p.line("### %s in the systems outside the lake", findingCount(r))
	isKnown := func(f contract.ScanFinding) bool { return !f.New }
	isNew := func(f contract.ScanFinding) bool { return f.New }
	findings := slices.Concat(
		slices.DeleteFunc(slices.Clone(r.Findings), isKnown),
		slices.DeleteFunc(slices.Clone(r.Findings), isNew),
	)
	for _, f := range findings[:min(len(findings), mostShown)] {
		heading := "**" + markdownText(f.Rule) + "**"
		if f.File != "" {
			heading += " in " + markdownCode(f.File)
		}
		if !f.New {
			heading += " (known)"
		}
		p.line("\n- %s: %s", heading, markdownProse(cmp.Or(f.Reason, f.Message)))
		if len(f.Path) > 0 {
			steps := make([]string, len(f.Path))
			for i, step := range f.Path {
				steps[i] = markdownCode(step)
			}
			p.line("  - Path: %s", strings.Join(steps, " → "))
		}
		if f.Fix != "" {
			p.line("  - Fix: %s", markdownProse(f.Fix))
		}
	}
	if hidden := len(findings) + r.Omitted - mostShown; hidden > 0 {
		p.line("\nAnd %d more.", hidden)
	}
	for _, s := range r.Systems {
		p.line("\n%s: %s", markdownCode(s.Name), markdownProse(systemSummary(s)))
		for _, note := range s.Notes {
			p.line("- %s", markdownProse(note))
		}
	}
}
