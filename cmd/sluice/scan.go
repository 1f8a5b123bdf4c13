package main

import (
	"cmp"
	"context"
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
	var failOn []string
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
			if slices.ContainsFunc(failOn, func(cause string) bool { return !slices.Contains(scanFailures, cause) }) {
				return fault.Invalidf("--fail-on takes %s", strings.Join(scanFailures, ", "))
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
			return cmp.Or(show(a, report, err, asText), scanOutcome(report, failOn))
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&r.DryRun, "dry-run", false, "report what it finds, and store nothing")
	flags.BoolVar(&latest, "latest", false, "show what the scans so far have found, and read no system")
	flags.StringVar(&format, "format", "",
		"text, json, or markdown for a pull request (default: text on a terminal, and else json)")
	flags.StringSliceVar(&failOn, "fail-on", []string{"finding"},
		"when to exit with 3: on any finding, on a new one, on a gap that may hide one, or never")
	completeFlag(cmd, "fail-on", scanFailures...)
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

var scanFailures = []string{"finding", "new", "gap", "never"}

func scanOutcome(r contract.ScanReport, failOn []string) error {
	if slices.ContainsFunc(r.Systems, func(s contract.ScannedSystem) bool { return s.Error != "" }) {
		return exitCode(exitFailed)
	}
	applies := map[string]bool{
		"finding": len(r.Findings) > 0,
		"new":     len(r.NewFindings()) > 0 || r.Omitted > 0,
		"gap":     gapCount(r) > 0,
	}
	if slices.ContainsFunc(failOn, func(cause string) bool { return applies[cause] }) {
		return exitCode(exitDenied)
	}
	return nil
}

// gapCount counts what may hide findings: a system that was not read, its gaps, and each column without a class that
// looks personal and reaches an open dataset.
func gapCount(r contract.ScanReport) (gaps int) {
	for _, s := range r.Systems {
		gaps += len(s.Gaps)
		if s.Error != "" || s.Time.IsZero() {
			gaps++
		}
	}
	for _, s := range r.Suggestions {
		if s.Reaches != "" {
			gaps++
		}
	}
	return gaps
}
