package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/internal/contract"
)

func (p *printer) certificates(all []contract.Certificate) {
	if len(all) == 0 {
		p.line("No erasure was found.")
	}
	for _, c := range all {
		p.certificate(c)
	}
}

func (p *printer) certificate(c contract.Certificate) {
	p.certificateHeading(c)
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
	p.affectedReports(c.Reports)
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
		kind := u.Kind
		if u.Outside {
			kind = "outside dataset"
		}
		p.line("  the %s %s: %s", kind, u.Name, u.Reason)
	}
	if c.Expected == contract.ErasureIncomplete {
		p.line("The erasure would be incomplete, since a table that is not reached may keep rows of theirs.")
	}
	if len(c.ErasedBefore) > 0 {
		p.line("Erased before: %s", numbered("entry", "entries", c.ErasedBefore))
	}
	if len(c.NotFound) > 0 {
		p.line("Not found, and so not kept out: %s", numbered("entry", "entries", c.NotFound))
	}
}

func (p *printer) certificateHeading(c contract.Certificate) {
	whom := "one " + c.Subject
	if c.Entries > 0 {
		whom = fmt.Sprintf("%d of a list of %d (subject %s)", c.Entries-len(c.NotFound), c.Entries, c.Subject)
	}
	if c.Status != contract.ErasurePlanned {
		started := formatTime(c.Started)
		p.line("Erasure %s of %s, requested by %s at %s: %s", c.ID, whom, c.RequestedBy, started, c.Status)
		return
	}
	if c.Entries == 0 {
		whom = "this " + c.Subject
	}
	p.line("A dry run, so nothing was changed. The erasure of %s would do this:", whom)
}

func (p *printer) affectedReports(reports []contract.AffectedReport) {
	if len(reports) > 0 {
		p.line("Reports:")
	}
	when := map[string]string{
		contract.ChangesNow:       "changes now",
		contract.ChangesAtNextRun: "changes at its next run",
		contract.ChangesNever:     "does not change",
	}
	for _, r := range reports {
		p.line("  %s %s: %s", r.Table, when[r.Changes], r.Reason)
	}
}

// linesNotFound says where in their file the entries are that were not found. The certificate does not know the file.
func (p *printer) linesNotFound(c contract.Certificate, lines []int) {
	if len(lines) == 0 || len(c.NotFound) == 0 {
		return
	}
	var missing []int
	for _, entry := range c.NotFound {
		missing = append(missing, lines[entry-1])
	}
	p.line("  in the file: %s", numbered("line", "lines", missing))
	if c.NotFound[0] == 1 {
		p.line("  if line %d is a header, --column says so", lines[0])
	}
}

// numbered lists numbers after a noun, as in "entries 2, 5".
func numbered(one, several string, numbers []int) string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.Itoa(n)
	}
	if len(numbers) == 1 {
		return one + " " + texts[0]
	}
	return several + " " + strings.Join(texts, ", ")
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
