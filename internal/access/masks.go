package access

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// MaskableInput is like Input, and also offers the gate the table's `access` list. It is only for a caller that applies
// the filter and the masks which the decision then has. Any other reader needs clearance.
func (g *Guard) MaskableInput(d catalog.Dataset) policy.Table {
	input := g.Input(d)
	input.Access = g.AccessList(d)
	if len(input.Access) > 0 {
		input.Restricted = restrictedColumns(d)
	}
	return input
}

// AccessList returns a table's `access` list in the form that may be stored and shown. A filter that names a restricted
// column may compare it with somebody's value, so its literals are masked.
func (g *Guard) AccessList(d catalog.Dataset) []catalog.Access {
	list := slices.Clone(g.Access[d.Name])
	for i, entry := range list {
		isNamed := func(column string) bool {
			asQuoted := strings.ReplaceAll(column, `"`, `""`)
			return strings.Contains(strings.ToLower(entry.Rows), strings.ToLower(asQuoted))
		}
		if slices.ContainsFunc(restrictedColumns(d), isNamed) {
			list[i].Rows = maskLiterals(entry.Rows)
		}
	}
	return list
}

func restrictedColumns(d catalog.Dataset) []string {
	var names []string
	for _, c := range d.Columns {
		if c.Restricted() {
			names = append(names, c.Name)
		}
	}
	return names
}

// filterTokens matches first what a filter keeps: the name of an attribute, quoted names, words, and slices such as
// [1:3]. Its only group matches what is masked: texts of any kind, comments and numbers.
var filterTokens = regexp.MustCompile(`(?is)user_attribute\(\s*'[^']*'\s*\)|"[^"]*"|\[\d{0,3}:\d{0,3}\]|` +
	`(e'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$.*\$|--[^\n]*|/\*.*\*/|\d[\w.]*)|[\pL_][\pL\w]*`)

func maskLiterals(filter string) string {
	return filterTokens.ReplaceAllStringFunc(filter, func(token string) string {
		if filterTokens.FindStringSubmatch(token)[1] == "" {
			return token
		}
		return "?"
	})
}

// MaskList spells an entry's masks as a definition does, in the order of their columns.
func MaskList(entry catalog.Access) string {
	var masks []string
	for _, column := range slices.Sorted(maps.Keys(entry.Columns)) {
		mask := entry.Columns[column]
		if strings.Contains(mask, ":") {
			mask = "{" + mask + "}"
		}
		masks = append(masks, column+": "+mask)
	}
	return strings.Join(masks, ", ")
}
