// Package quality compares what a source states about itself with what the catalog has recorded of its loads. It reads
// no row.
package quality

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/contract"
)

// Table is the kept versions of a table that a source is loaded into, the newest first.
type Table []catalog.Dataset

// measures describe each characteristic of one table, or return "" if nothing is known.
var measures = []struct {
	name string
	of   func(Table) string
}{
	{"volume", Table.volume},
	{"arrival", Table.arrival},
	{"accuracy", Table.accuracy},
	{"consistency", func(t Table) string { return t.constraintsMet("check") }},
	{"completeness", Table.completeness},
	{"timeliness", Table.timeliness},
	{"integrity", func(t Table) string { return t.constraintsMet("unique", "not_null", "references") }},
	{"fitness", func(Table) string { return "" }}, // it depends on a use
}

// Compare returns every characteristic, stated or not.
func Compare(declared *definition.Source, found catalog.Relation, loaded []Table) []contract.Characteristic {
	slices.SortFunc(loaded, func(a, b Table) int { return cmp.Compare(a[0].Name, b[0].Name) })
	all := []contract.Characteristic{{Name: "structure", Measured: structure(declared, found)}}
	for _, m := range measures {
		var parts []string
		for _, t := range loaded {
			if text := m.of(t); text != "" {
				parts = append(parts, t[0].Name+": "+text)
			}
		}
		if m.name == "arrival" && declared.Stream != nil && len(loaded) > 0 {
			parts = slices.Insert(parts, 0, "stream")
		}
		all = append(all, contract.Characteristic{Name: m.name, Measured: strings.Join(parts, "; ")})
	}
	for i, c := range all {
		all[i].Stated = declared.Stated[c.Name]
		all[i].Measured = cmp.Or(c.Measured, contract.NotMeasured)
	}
	return all
}

func structure(declared *definition.Source, found catalog.Relation) string {
	nested := 0
	for _, c := range found.Columns {
		if coltype.Nested(c.Type) {
			nested++
		}
	}
	switch {
	case len(found.Columns) == 0:
		return ""
	case declared.Blobs != nil:
		return "unstructured"
	case nested > 0:
		return fmt.Sprintf("semi-structured: %s, %d nested", count(len(found.Columns), "column"), nested)
	}
	return "structured: " + count(len(found.Columns), "column")
}

func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func (t Table) volume() string {
	if t[0].Emptied != "" {
		return ""
	}
	return count(t[0].Rows, "row")
}

// loads returns the times of the table's loads, the newest first. It skips compactions, which keep the run and the rows
// of the version before. The run alone would not do, since a stream's micro-batches share one.
func (t Table) loads() (times []time.Time) {
	for i, v := range t {
		if i+1 == len(t) || t[i+1].Run != v.Run || t[i+1].Rows != v.Rows {
			times = append(times, v.Updated)
		}
	}
	return times
}

func (t Table) arrival() string {
	loads := t.loads()
	if len(loads) < 2 {
		return ""
	}
	gap := loads[0].Sub(loads[len(loads)-1]) / time.Duration(len(loads)-1)
	unit := time.Second
	if gap < 10*time.Second {
		unit = time.Millisecond
	}
	return fmt.Sprintf("the last %d loads were on average %s apart", len(loads), gap.Round(unit))
}

func (t Table) timeliness() string { return "last loaded " + t.loads()[0].UTC().Format(time.RFC3339) }

func (t Table) accuracy() string {
	var parts []string
	for _, e := range t[0].Expectations {
		parts = append(parts, fmt.Sprintf("%s of %s failed %s", humanize.Comma(e.Failed), count(e.Rows, "row"), e.Name))
	}
	return strings.Join(parts, ", ")
}

func (t Table) constraintsMet(kinds ...string) string {
	var parts []string
	for _, c := range t[0].Constraints {
		if slices.Contains(kinds, c.Kind) {
			parts = append(parts, c.Kind+"("+c.On+")")
		}
	}
	if parts == nil {
		return ""
	}
	return "all rows met " + strings.Join(parts, ", ")
}

func (t Table) completeness() string {
	var nulls, most int64
	var emptiest string
	for _, c := range t[0].Columns {
		n := t[0].Counts[c.Name].Nulls
		nulls += n
		if n > most {
			most, emptiest = n, c.Name
		}
	}
	values := t[0].Rows * int64(len(t[0].Counts))
	switch {
	case values == 0:
		return ""
	case nulls == 0:
		return "no value is missing"
	}
	// Rounded down, so that 100% is never claimed.
	return fmt.Sprintf(
		"%.1f%% of the values are there, and %s lacks the most, %s",
		math.Floor(1000*float64(values-nulls)/float64(values))/10,
		emptiest,
		humanize.Comma(most),
	)
}
