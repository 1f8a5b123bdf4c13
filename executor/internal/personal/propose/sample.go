package propose

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/personal/detect"
	"github.com/sluice-data/sluice/policy"
)

// ForSample returns a proposal for each column of a table, given some of its rows as text, with "" for NULL. Without
// rows it goes by the names alone. It opens no engine, and asks the gate only if the detector finds something.
func ForSample(
	ctx context.Context,
	gate *policy.Gate,
	table string,
	columns []catalog.Column,
	rows [][]string,
) ([]Proposal, error) {
	surveyed := make([]Column, len(columns))
	var findings []policy.Finding
	values := make([]string, len(rows))
	for i, c := range columns {
		for j, row := range rows {
			values[j] = row[i]
		}
		surveyed[i] = surveyValues(c, values)
		findings = append(findings, detectIn(c, values)...)
	}
	if err := Weigh(ctx, gate, findings, surveyed); err != nil {
		return nil, err
	}
	return For(table, surveyed), nil
}

var shapePatterns = sync.OnceValue(func() (patterns [len(shapes)]*regexp.Regexp) {
	for i, pattern := range shapes {
		patterns[i] = regexp.MustCompile(`^(?:` + pattern + `)$`)
	}
	return patterns
})

// surveyValues counts what Survey counts.
func surveyValues(c catalog.Column, values []string) Column {
	counts := map[string]int64{}
	for _, value := range values {
		counts[value]++
	}
	delete(counts, "")
	surveyed := Column{Column: c, rows: int64(len(values)), distinct: int64(len(counts))}
	possible := []shape{degrees, longValue}
	if isText(surveyed) {
		possible = append(possible, fullName, street, position, prose)
	}
	patterns := shapePatterns()
	for value, count := range counts {
		surveyed.values += count
		for _, s := range possible {
			if patterns[s].MatchString(value) {
				surveyed.shaped[s] += count
			}
		}
	}
	return surveyed
}

func detectIn(c catalog.Column, values []string) []policy.Finding {
	t, _ := coltype.Parse(c.Type) // an unknown type is read as text
	detector := detect.For(c.Name)
	var tally detect.Tally
	var matches []detect.Match
	for i, value := range values {
		matches = detector.Find(matches, detectable(t.Kind, value))
		for _, m := range matches {
			tally.Add(m, int64(i+1))
		}
	}
	return tally.Findings(c.Name)
}

// detectable returns what the detector sees of a value when it is loaded: text, a blob that is text, or a whole number.
func detectable(kind, value string) string {
	switch kind {
	case "BOOLEAN", "FLOAT", "UUID", "DATE", "TIME", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE":
		return ""
	case "INTEGER", "BIGINT", "DOUBLE", coltype.Decimal:
		whole, fraction, _ := strings.Cut(value, ".")
		if strings.HasPrefix(whole, "-") || strings.Trim(fraction, "0") != "" {
			return ""
		}
		return whole
	case "BLOB":
		if !isCutText(value) {
			return ""
		}
	}
	return value
}

// isCutText reports whether bytes are UTF-8, but for a last character that the sample may have cut through.
func isCutText(value string) bool {
	for cut := range min(utf8.UTFMax, len(value)) {
		if utf8.ValidString(value[:len(value)-cut]) {
			return true
		}
	}
	return false
}
