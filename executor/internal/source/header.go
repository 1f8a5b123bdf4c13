package source

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/internal/fault"
)

const maxColumns = 10_000

var (
	valueLike = regexp.MustCompile(`^[-+(]?\d[-\d.,:/ ()+TZ]*$|\S@\S+\.\w|^[[:xdigit:]]{8}-[[:xdigit:]]{4}-`)
	yearLike  = regexp.MustCompile(`^(?:19|20)\d\d$`)
)

// looksLikeValue spots numbers, dates, addresses and UUIDs. Years are common names of columns.
func looksLikeValue(name string) bool {
	return valueLike.MatchString(name) && !yearLike.MatchString(name)
}

// columnNames checks a CSV header. Its errors give positions, since the row may be data after all.
func (in *inspection) columnNames(f File, header []string) ([]string, error) {
	if len(header) > maxColumns {
		return nil, fault.Invalidf("%s has more than %d columns; check its line endings, or split it", f.Name, maxColumns)
	}
	names, positions := make([]string, len(header)), map[string]int{}
	for i, cell := range header {
		name := strings.TrimSpace(cell)
		if name == "" && i == 0 {
			name = "column1" // data frames write their index without a name
		}
		key := strings.ToLower(name)
		switch {
		case !utf8.ValidString(name) || strings.ContainsRune(name, 0):
			return nil, fault.Invalidf("%s: the header is not UTF-8; save the file as UTF-8", f.Name)
		case name == "":
			return nil, fault.Invalidf("%s: column %d has no name in the first row; name or remove it, and remove any title above the header", f.Name, i+1)
		case positions[key] != 0:
			return nil, fault.Invalidf("%s: columns %d and %d have the same name in the first row; rename one", f.Name, positions[key], i+1)
		}
		names[i], positions[key] = name, i+1
	}
	if position := in.valueAmong(names); position != 0 {
		return nil, fault.Invalidf("%s: the first row looks like data, as in column %d; add a header row or, "+
			"if these are names, declare a type for each such column", f.Name, position)
	}
	return names, nil
}

// valueAmong returns the position, from 1, of a name that shows the names to be data, or else 0.
// Names reach the catalog in clear, so in a protected file one is enough.
func (in *inspection) valueAmong(names []string) int {
	position, count := 0, 0
	for i, name := range names {
		if looksLikeValue(name) && in.Types[strings.ToLower(name)] == "" {
			position, count = i+1, count+1
		}
	}
	if in.Protected || 3*count >= len(names) {
		return position
	}
	return 0
}
