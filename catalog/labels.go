package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/policies"
)

// Class says what a column reveals about people.
type Class string

// The classes. The policy says which are restricted.
const (
	Identifier   Class = "identifier"
	Quasi        Class = "quasi"
	Sensitive    Class = "sensitive"
	Unclassified Class = "unclassified"
	Public       Class = "public"
	Pseudonym    Class = "pseudonym"
	Anonymized   Class = "anonymized"
)

var restrictedClasses = policies.RestrictedClasses()

// Restricted reports whether the class keeps a column in protected areas.
func (c Class) Restricted() bool {
	return slices.Contains(restrictedClasses, string(c))
}

// Column is a column of one table version, with its labels.
type Column struct {
	Name    string  `json:"name"`
	Type    string  `json:"type"` // in DuckDB's spelling
	Classes []Class `json:"classes"`
	// Subject is set if the column is the key of the person whom the row is about. It names the kind of person.
	Subject string `json:"subject,omitempty"`
	// Origin is the id of the earliest column that this one is an unchanged copy of.
	Origin string `json:"origin,omitempty"`
	// TellingNulls is set if whether the column is NULL may depend on a value, so that a null check reveals something
	// about that value.
	TellingNulls bool `json:"telling_nulls,omitempty"`
	// Paths shows, for each class but public, one chain of column ids from where it was declared to here.
	Paths map[Class][]string `json:"paths,omitempty"`

	// Person says whose value the column holds. Within a relation, columns with the same number are about the same
	// person in each row. It is 0 if the values are about nobody, and Several if they are about more than one person.
	Person int `json:"person,omitempty"`
	// Mentioned is set if the row only mentions that person, as a customer's row mentions their agent.
	Mentioned bool `json:"mentioned,omitempty"`
	// Key is the id of a referenced column whose values this column holds, if those values identify the person. An
	// invoice's number is an example.
	Key string `json:"key,omitempty"`
	// Refers is like Key, for a referenced column that identifies no person, such as a product's number.
	Refers string `json:"refers,omitempty"`
	// Domains lists the domains in which a key was pseudonymized on its way to this column.
	Domains []string `json:"domains,omitempty"`
	// Waivers are the exceptions to the policy under which the values came here.
	Waivers []Waiver `json:"waivers,omitempty"`

	// The rest is set only outside the lake, by scans.

	// Documentation is the column's comment in its system.
	Documentation string `json:"documentation,omitempty"`
	// Inferred is set if one of the classes has only come along lineage. Reasons says where each was first given.
	Inferred bool             `json:"inferred,omitempty"`
	Reasons  map[Class]string `json:"reasons,omitempty"`
	// Gone is when a scan first missed the column.
	Gone time.Time `json:"gone,omitzero"`
}

// Several is the Person of a column whose values are not about one person alone.
const Several = -1

// Waiver lifts one rule for a step or some of its columns, until the end of the day Expires.
type Waiver struct {
	Rule       string   `json:"rule"`
	Columns    []string `json:"columns"`
	Reason     string   `json:"reason"`
	ApprovedBy string   `json:"approved_by"`
	Expires    string   `json:"expires"`
}

// PersonKey names the kind of key by which the column identifies its Person, or is "" if it identifies nobody.
// Two such columns with equal values are about the same person.
func (c Column) PersonKey() string {
	if c.Subject != "" {
		return "subject " + c.Subject
	}
	return c.Key
}

// Referenced reports whether the column is a copy of one that others reference.
func (c Column) Referenced() bool {
	return c.Origin != "" && strings.EqualFold(c.Key+c.Refers, c.Origin)
}

// Has reports whether the column has any of the classes.
func (c Column) Has(classes ...Class) bool {
	return slices.ContainsFunc(c.Classes, func(own Class) bool { return slices.Contains(classes, own) })
}

// Restricted reports whether the column has a restricted class.
func (c Column) Restricted() bool { return slices.ContainsFunc(c.Classes, Class.Restricted) }

// Influence is a labelled column that shaped a table's rows, in the step that wrote it or an earlier one.
type Influence struct {
	Column string `json:"column"` // its id
	Origin string `json:"origin"`
	Class  Class  `json:"class"`
	// Kind is filter, null_check, join, group, window, sort or count.
	Kind string   `json:"kind"`
	Path []string `json:"path"`
}

// Relation is the shape and labels of a table version, a source or a result that is not yet committed.
type Relation struct {
	Name       string      `json:"name"`
	Columns    []Column    `json:"columns"`
	Influences []Influence `json:"influences,omitempty"`
}

// Column finds a column without regard to case.
func (r Relation) Column(name string) (Column, bool) {
	i := slices.IndexFunc(r.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return Column{}, false
	}
	return r.Columns[i], true
}

// ExactColumn is like Column, but prefers the exact spelling. Outside the lake, two names may differ in case alone.
func (r Relation) ExactColumn(name string) (Column, bool) {
	if i := slices.IndexFunc(r.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return r.Columns[i], true
	}
	return r.Column(name)
}

// ColumnNames lists the columns' names in order.
func (r Relation) ColumnNames() []string {
	names := make([]string, len(r.Columns))
	for i, c := range r.Columns {
		names[i] = c.Name
	}
	return names
}

// Restricted reports whether any column is restricted.
func (r Relation) Restricted() bool { return slices.ContainsFunc(r.Columns, Column.Restricted) }

// ColumnID returns the id of a column in the graph, "zone.table.column".
func ColumnID(table, column string) string { return table + "." + column }
