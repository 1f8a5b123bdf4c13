package erasure

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// Handle is a column by which a person's rows can be found.
type Handle struct {
	catalog.Column
	Domain string
	// Text is SQL for the value as it is digested.
	Text string
	// Owners are keys that identify the row's person more reliably, as an invoice's customer key does compared with its
	// number or its billing address. The handle counts only in rows where all of them are NULL.
	Owners []catalog.Column
}

// HasOwner is SQL for whether one of the handle's owners has a value.
func (h Handle) HasOwner() string {
	tests := []string{"false"}
	for _, owner := range h.Owners {
		tests = append(tests, sqltext.Name(owner.Name)+" IS NOT NULL")
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}

// Handles returns a relation's keys, and the identifiers by which its rows without a key can be found.
func Handles(r catalog.Relation) (handles []Handle) {
	for _, c := range r.Columns {
		if IsKey(c) {
			handles = append(handles, Handle{Column: c, Domain: c.PersonKey(), Text: Text(c), Owners: ownersOf(r, c)})
			continue
		}
		if c.Person <= 0 || c.PersonKey() != "" || !c.Has(catalog.Identifier, catalog.Unclassified, catalog.Pseudonym) {
			continue
		}
		given := Given(r, c)
		if !Keyed(r, c.Person) {
			handles = append(handles, Handle{Column: c, Domain: ValueDomain(c), Text: Text(c)})
		} else if len(given.Owners) == 0 {
			continue
		}
		handles = append(handles, given)
		for _, name := range Names(c) {
			given.Domain = NameDomain(name)
			handles = append(handles, given)
		}
	}
	return handles
}

// Given returns an identifier's handle in its GivenDomain. It applies to rows that lead to no person, such as a guest's
// order.
func Given(r catalog.Relation, c catalog.Column) Handle {
	owners := slices.DeleteFunc(slices.Clone(r.Columns), func(key catalog.Column) bool {
		return !IsKey(key) || key.Person != c.Person || key.Subject == "" && key.Referenced()
	})
	return Handle{Column: c, Domain: GivenDomain(c), Text: Folded(Text(c)), Owners: owners}
}

// ownersOf returns the Owners of a key that is not itself a subject: the person's own key and, for a source's
// referenced key, the reference that leads from its row to the person.
func ownersOf(r catalog.Relation, key catalog.Column) (owners []catalog.Column) {
	if key.Subject != "" {
		return nil
	}
	for _, c := range KeysBeside(r, key) {
		if c.Subject != "" || key.Referenced() && !c.Referenced() && OriginTable(c) == OriginTable(key) {
			owners = append(owners, c)
		}
	}
	return owners
}

// KeysBeside returns the keys of a column's person that are not pseudonyms.
func KeysBeside(r catalog.Relation, c catalog.Column) []catalog.Column {
	return slices.DeleteFunc(slices.Clone(r.Columns), func(key catalog.Column) bool {
		return !IsKey(key) || key.Person != c.Person || len(key.Domains) > 0
	})
}

// IsOwn reports whether a column's values originate in the rows of the person whom it belongs to in the relation.
// Values that were joined in do not: a product's name stands beside its buyer's key, but belongs to the product.
func IsOwn(r catalog.Relation, c catalog.Column) bool {
	origin := OriginTable(c)
	return slices.ContainsFunc(KeysBeside(r, c), func(key catalog.Column) bool {
		return origin == OriginTable(key) || origin == r.Name
	})
}

// OriginTable returns the table or source in which a column's values originate.
func OriginTable(c catalog.Column) string {
	parts := strings.SplitN(strings.ToLower(c.Origin), ".", 3)
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

// Text is SQL for a column's value as text, which for a whole number does not depend on its type.
func Text(c catalog.Column) string {
	text := "CAST(" + sqltext.Name(c.Name) + " AS VARCHAR)"
	if c.Type == "DOUBLE" || c.Type == "FLOAT" || strings.HasPrefix(c.Type, "DECIMAL") {
		return "regexp_replace(" + text + `, '\.0+$', '')`
	}
	return text
}

// ZeroFraction returns what Text takes off a whole number of a column's type, such as ".00". A pseudonym is made with
// that, since it is of the value's own text.
func ZeroFraction(c catalog.Column) string {
	if c.Type == "DOUBLE" || c.Type == "FLOAT" {
		return ".0"
	}
	parsed, err := coltype.Parse(c.Type)
	if err != nil || parsed.Scale == 0 {
		return ""
	}
	return "." + strings.Repeat("0", parsed.Scale)
}

// Folded returns SQL for an identifier without regard to case and surrounding spaces.
func Folded(text string) string { return "lower(trim(" + text + "))" }

const valuePrefix = "value "

// ValueDomain returns the domain of an identifier and all its unchanged copies.
func ValueDomain(c catalog.Column) string { return valuePrefix + strings.ToLower(c.Origin) }

// ValueOrigin returns the id of the column that a ValueDomain stands for, and "" for another domain.
func ValueOrigin(domain string) string {
	if origin, ok := strings.CutPrefix(domain, valuePrefix); ok {
		return origin
	}
	return ""
}

// GivenDomain is like ValueDomain, for an identifier that stands for the person in later rows too.
func GivenDomain(c catalog.Column) string { return "given " + strings.ToLower(c.Origin) }

// NameDomain returns the domain of all identifiers in columns of that name.
func NameDomain(name string) string { return "named " + strings.ToLower(name) }

// IsByIdentifier reports whether a domain is a GivenDomain or a NameDomain.
func IsByIdentifier(domain string) bool {
	return strings.HasPrefix(domain, "given ") || strings.HasPrefix(domain, "named ")
}

// Names returns a column's name and, if it differs, the name of its origin, in lower case.
func Names(c catalog.Column) []string {
	parts := strings.SplitN(c.Origin, ".", 3)
	return slices.Compact([]string{strings.ToLower(c.Name), strings.ToLower(parts[len(parts)-1])})
}

// IsKey reports whether a column identifies its person permanently. A row's number does so only within one load.
func IsKey(c catalog.Column) bool { return c.Person > 0 && c.PersonKey() != "" && !IsRowNumber(c) }

// IsRowNumber reports whether a column is the subject of a source with one row for each person.
func IsRowNumber(c catalog.Column) bool {
	return strings.HasPrefix(c.Subject, definition.RowPersonPrefix)
}

// Keyed reports whether a relation has a key of one of its persons.
func Keyed(r catalog.Relation, person int) bool {
	return slices.ContainsFunc(r.Columns, func(c catalog.Column) bool { return c.Person == person && IsKey(c) })
}

// Mentioned reports whether a relation's rows only mention one of its persons.
func Mentioned(r catalog.Relation, person int) bool {
	return slices.ContainsFunc(r.Columns, func(c catalog.Column) bool { return c.Person == person && c.Mentioned })
}

// Unkeyed returns the columns that belong to a person for whom the relation has no key.
func Unkeyed(r catalog.Relation) []catalog.Column {
	return slices.DeleteFunc(
		slices.Clone(r.Columns),
		func(c catalog.Column) bool { return c.Person == 0 || Keyed(r, c.Person) },
	)
}

// Personal reports whether a column's values are personal data.
func Personal(c catalog.Column) bool { return c.Restricted() || c.Has(catalog.Pseudonym) }
