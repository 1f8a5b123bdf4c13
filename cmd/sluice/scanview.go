package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/contract"
)

func scanVerdict(r contract.ScanReport) string {
	verdict := "No findings"
	if len(r.Findings) > 0 {
		verdict = count(int64(len(r.Findings)+r.Omitted), "finding")
	}
	if gaps := gapCount(r); gaps > 0 {
		verdict += ", and " + count(int64(gaps), "gap") + " that may hide some"
	}
	return verdict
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
		for _, gap := range s.Gaps {
			p.line("    gap:  %s", gap)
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
	p.line("\n%s.", scanVerdict(r))
	if r.DryRun {
		p.line("This was a dry run, and has stored nothing.")
	}
}

// suggestions prints lines that can be pasted under a system's `columns`.
func (p *printer) suggestions(all []contract.Suggestion) {
	const mostShown = 30
	if len(all) > 0 {
		p.line(
			"\nThese look personal, and have no class. Declare each under its system's `columns`, if only as public:",
		)
	}
	for _, s := range all[:min(len(all), mostShown)] {
		reaches := ""
		if s.Reaches != "" {
			reaches = "; gap: it reaches " + s.Reaches + ", which is open"
		}
		p.line("    %q: %s  # %s: %s%s", s.Column, s.Class, s.System, s.Reason, reaches)
	}
	if len(all) > mostShown {
		p.line("    and %d more, which --json lists", len(all)-mostShown)
	}
}

// scanAsMarkdown prints a comment for a pull request. New findings come first, and those that do not fit are counted.
func (p *printer) scanAsMarkdown(r contract.ScanReport) {
	const mostShown = 50
	p.line("### Systems outside the lake: %s", strings.ToLower(scanVerdict(r)))
	isKnown := func(f contract.ScanFinding) bool { return !f.New }
	findings := slices.Concat(
		slices.DeleteFunc(slices.Clone(r.Findings), isKnown),
		slices.DeleteFunc(slices.Clone(r.Findings), isNewFinding),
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
	for _, s := range r.Suggestions[:min(len(r.Suggestions), mostShown)] {
		if s.Reaches != "" {
			p.line("\n- **gap**: %s has no class and reaches %s, which is open; %s",
				markdownCode(s.Column), markdownCode(s.Reaches), markdownProse(s.Reason))
		}
	}
	for _, s := range r.Systems {
		p.line("\n%s: %s", markdownCode(s.Name), markdownProse(systemSummary(s)))
		for _, gap := range s.Gaps {
			p.line("- **gap**: %s", markdownProse(gap))
		}
		for _, note := range s.Notes {
			p.line("- %s", markdownProse(note))
		}
	}
}
