// Package propose suggests classes for the columns of a file or a table, from their names, their shapes and the
// detector's findings.
package propose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
)

// Proposal is the declaration that is suggested for a column. Its reason quotes no value.
type Proposal struct {
	Name    string        `json:"name"`
	Class   catalog.Class `json:"class"`
	Subject string        `json:"subject,omitempty"`
	Reason  string        `json:"reason"`
	// Detected says what the detector has found in the values. If it is empty, any class but public is only a guess,
	// from the column's name or the shape of its values.
	Detected string `json:"detected,omitempty"`
	// Holds says what the column seems to hold, such as "a birth date". It may be "".
	Holds string `json:"-"`
}

var keyEndings = []string{"id", "key", "no", "nr", "number", "nummer", "uuid"}

// For returns a proposal for each column of a file or a table, whose name may say whom its rows are about.
func For(name string, columns []Column) []Proposal {
	kind := personIn(name)
	proposals := make([]Proposal, len(columns))
	personal := kind != ""
	for i, c := range columns {
		proposals[i] = forColumn(c)
		personal = personal ||
			proposals[i].Class == catalog.Identifier && !c.has(prose, 0.2) && proposals[i].Subject == "" ||
			proposals[i].Class == catalog.Sensitive
	}
	for i, c := range columns {
		// A bare "name" may as well be a product's.
		if isCalled(c, "name") && isText(c) && proposals[i].Class == catalog.Public &&
			(personal || c.has(fullName, 0.8)) {
			proposals[i].Class = catalog.Identifier
			proposals[i].Reason = "its name and its values or neighbours suggest a person's name"
		}
	}
	hasSubject := slices.ContainsFunc(proposals, func(p Proposal) bool { return p.Subject != "" })
	key := slices.IndexFunc(columns, func(c Column) bool { return isCalled(c, keyEndings...) && c.unique() })
	if key >= 0 && (kind != "" || personal && !hasSubject) {
		proposals[key] = Proposal{
			Name:    columns[key].Name,
			Class:   catalog.Identifier,
			Subject: cmp.Or(kind, "person"),
			Reason:  "a unique key beside personal data: likely says whose row it is",
		}
	}
	keepOneSubject(proposals, kind, key)
	for i, c := range columns {
		proposals[i].Detected = c.Detected
		proposals[i].Holds = holds(c)
	}
	return proposals
}

// keepOneSubject leaves only one column as the subject. It prefers the file's own key, then the key of the kind of
// person that the file is named after, then the first.
func keepOneSubject(proposals []Proposal, kind string, key int) {
	if key < 0 || proposals[key].Subject == "" {
		key = slices.IndexFunc(proposals, func(p Proposal) bool { return p.Subject != "" && p.Subject == kind })
	}
	for i := range proposals {
		if p := &proposals[i]; p.Subject != "" && key < 0 {
			key = i
		} else if p.Subject != "" && key != i {
			p.Subject = ""
			p.Reason = "its name suggests the key of another person than the row's"
		}
	}
}

func forColumn(c Column) Proposal {
	proposal := func(class catalog.Class, reason string) Proposal {
		return Proposal{Name: c.Name, Class: class, Reason: reason}
	}
	if kind := personBefore(c.Name, keyEndings...); kind != "" {
		return Proposal{
			Name:    c.Name,
			Class:   catalog.Identifier,
			Subject: kind,
			Reason:  "its name suggests a person's key: likely says whose row it is",
		}
	}
	if c.Detected != "" {
		return proposal(catalog.Identifier, c.Detected)
	}
	if isText(c) && personBefore(c.Name, "name", "") != "" {
		return proposal(catalog.Identifier, "its name suggests a person's name")
	}
	for _, m := range meanings {
		if m.matches(c) {
			return proposal(m.class, "its name suggests "+m.what)
		}
		if t, err := coltype.Parse(c.Type); err == nil && m.inFields(t) {
			return proposal(m.class, "the name of a field suggests "+m.what)
		}
	}
	varied := 2*c.distinct > c.values
	switch {
	case c.has(street, 0.5):
		return proposal(catalog.Identifier, "its values are shaped like postal addresses")
	case c.has(position, 0.8):
		return proposal(catalog.Quasi, "its values are shaped like coordinates")
	case c.has(fullName, 0.8) && varied && !strings.HasSuffix(strings.ToLower(c.Name), "name"):
		return proposal(catalog.Identifier, "its values are shaped like people's names")
	case c.has(prose, 0.2) && varied && c.Type == "VARCHAR":
		return proposal(
			catalog.Unclassified,
			"free text, in which names cannot be found; read some before you call it public",
		)
	}
	return proposal(catalog.Public, "nothing found")
}

// inFields reports whether the name of a nested field has the meaning.
func (m meaning) inFields(t coltype.Type) bool {
	return slices.ContainsFunc(t.Fields, func(f coltype.Field) bool {
		return m.matches(Column{Column: catalog.Column{Name: f.Name, Type: f.Type.String()}}) || m.inFields(f.Type)
	})
}
