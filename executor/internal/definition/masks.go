package definition

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Clear is the Kind of a mask that shows a column as it is.
const Clear = "clear"

// maskDomainPrefix starts the default domain of a mask's pseudonyms. No declared domain can have a control character,
// so these pseudonyms agree with none that a step makes.
const maskDomainPrefix = "\x01mask "

// Access is an entry of a table's `access` list.
type Access struct {
	// To has users and roles.
	To []string
	// Rows is the row filter, or "".
	Rows string
	// Masks are techniques, or of the kind Clear.
	Masks []Technique
	At    Position
}

func (b *builder) accessList(n *node, table string) []Access {
	var list []Access
	for _, item := range n.list() {
		if item.invalid {
			continue
		}
		entry := Access{To: item.get("to").textsOrOne(), Rows: item.get("rows").text(), At: item.at}
		for _, column := range b.checkUnique(item.get("columns").entries(), "column") {
			entry.Masks = append(entry.Masks, b.mask(column, table))
		}
		list = append(list, entry)
	}
	return list
}

func (b *builder) mask(f field, table string) Technique {
	mask := b.technique(f, maskDomain(table, f.key))
	if mask.Auto {
		b.add(f.at, "`auto` searches for the level that a release needs, and a mask is not measured; "+
			"give %s a level, as in {prefix: 3}", f.key)
	}
	return mask
}

func maskDomain(table, column string) string {
	return maskDomainPrefix + table + "." + strings.ToLower(column)
}

// ForIdentity returns the entry with the default domains of a table of another name, so that a renamed table's masks
// give the same pseudonyms.
func (a Access) ForIdentity(identity string) Access {
	a.Masks = slices.Clone(a.Masks)
	for i, mask := range a.Masks {
		if strings.HasPrefix(mask.Domain, maskDomainPrefix) {
			a.Masks[i].Domain = maskDomain(identity, mask.Column)
		}
	}
	return a
}

// MaskText returns a mask as a definition spells it, without the braces.
func (t Technique) MaskText() string {
	number := func(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
	var argument string
	switch t.Kind {
	case "pseudonymize":
		if !strings.HasPrefix(t.Domain, maskDomainPrefix) {
			argument = t.Domain
		}
	case "prefix":
		argument = strconv.Itoa(t.Prefix)
	case "truncate":
		argument = t.Truncate
	case "bucket":
		argument = number(t.Bucket)
	case "round":
		argument = strconv.Itoa(t.Round)
	case "hierarchy":
		argument = fmt.Sprintf("%s, level: %d", t.Hierarchy, t.Level)
	case "ranges":
		bounds := make([]string, len(t.Ranges))
		for i, bound := range t.Ranges {
			bounds[i] = number(bound)
		}
		argument = "[" + strings.Join(bounds, ", ") + "]"
	}
	if argument == "" {
		return t.Kind
	}
	return t.Kind + ": " + argument
}
