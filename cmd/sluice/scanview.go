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
	if len(r.Waived) > 0 {
		verdict += fmt.Sprintf(", %d waived", len(r.Waived))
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

// findingState is what a report says of a waived finding, or "" for any other.
func findingState(f contract.ScanFinding) string {
	switch {
	case f.Waiver == "":
		return ""
	case f.New:
		return " (waived, but more flows into it now)"
	}
	return " (waived)"
}

// originList names the columns that flow into a finding's column, or is "" if its path shows the only one.
func originList(f contract.ScanFinding, quote func(string) string) string {
	const mostShown = 10
	if len(f.Origins) < 2 {
		return ""
	}
	var names []string
	for _, origin := range f.Origins[:min(len(f.Origins), mostShown)] {
		names = append(names, fmt.Sprintf("%s (%s)", quote(origin.Column), origin.Class))
	}
	if len(f.Origins) > mostShown {
		names = append(names, "and more")
	}
	return strings.Join(names, ", ")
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
	for _, f := range slices.Concat(r.Waived, r.Findings) {
		p.finding(f)
	}
	p.line("\n%s.", scanVerdict(r))
	if r.DryRun {
		p.line("This was a dry run, and has stored nothing.")
	}
}

func (p *printer) finding(f contract.ScanFinding) {
	p.line("\n%s%s: %s", f.Rule, findingState(f), cmp.Or(f.Reason, f.Message))
	details := [][2]string{
		{"path:", strings.Join(f.Path, " -> ")},
		{"from:", originList(f, func(name string) string { return name })},
		{"file:", f.File},
		{"fix: ", f.Fix},
		{"by:  ", f.Waiver},
	}
	for _, detail := range details {
		if detail[1] != "" {
			p.line("    %s %s", detail[0], detail[1])
		}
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
	isNew := func(f contract.ScanFinding) bool { return f.New }
	findings := slices.Concat(r.NewFindings(), slices.DeleteFunc(slices.Concat(r.Findings, r.Waived), isNew))
	for _, f := range findings[:min(len(findings), mostShown)] {
		p.findingAsMarkdown(f)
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

func (p *printer) findingAsMarkdown(f contract.ScanFinding) {
	heading := "**" + markdownText(f.Rule) + "**"
	if f.File != "" {
		heading += " in " + markdownCode(f.File)
	}
	state := findingState(f)
	if state == "" && !f.New {
		state = " (known)"
	}
	p.line("\n- %s%s: %s", heading, state, markdownProse(cmp.Or(f.Reason, f.Message)))
	steps := make([]string, len(f.Path))
	for i, step := range f.Path {
		steps[i] = markdownCode(step)
	}
	details := [][2]string{
		{"Path", strings.Join(steps, " → ")},
		{"From", originList(f, markdownCode)},
		{"Fix", markdownProse(f.Fix)},
		{"Waived by", markdownText(f.Waiver)},
	}
	for _, detail := range details {
		if detail[1] != "" {
			p.line("  - %s: %s", detail[0], detail[1])
		}
	}
}
