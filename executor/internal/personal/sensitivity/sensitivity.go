// Package sensitivity checks that each row of a query is made of one person's data alone.
//
// Differential privacy limits what each person adds to a cell. That bounds their effect only if they cannot change
// anyone else's rows, as they can by taking a place under a LIMIT, moving a rank, or matching in a join. The check
// walks the bound plan, and keeps for each relation the persons whom a row depends on, and the columns that are their
// keys. Every scan of people's rows adds a person. A join on two keys makes two persons one. An operator that looks at
// several rows must stay within one person's. What the check does not know, it refuses.
package sensitivity

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/planjson"
)

// Query is the SELECT for the rows beneath an aggregate.
type Query struct {
	// Plan is its bound plan. Tables has the tables that may have people's rows, by the plan's names for them.
	Plan   []byte
	Tables map[string]catalog.Dataset
	// Kind is the kind of person that is to be protected, and Subject the position of the column with their key.
	Kind    string
	Subject int
	// IsSubject reports whether that column is a copy of a table's. It decides whose a row is that has two such people.
	IsSubject func(table, column string) bool
}

// Role is what a column is to the person of its row.
type Role int

const (
	// Value is anything that people may share.
	Value Role = iota
	// OwnKey is NULL, or else a key of the person or of something of theirs, such as an order's number.
	OwnKey
	// Subject is the person's key, in each of their rows.
	Subject
)

// Unbounded says how one person could change other people's rows, and what to do about it. It quotes no literal.
type Unbounded struct{ Reason, Fix string }

func (u *Unbounded) Error() string { return u.Reason + "; " + u.Fix }

// refuse ends the recursive walk of a plan. Check turns the panic into its error.
func refuse(reason, fix string) {
	panic(&Unbounded{Reason: reason, Fix: fix})
}

func refuseUnknown() {
	refuse("its plan has a part whose effect on other people's rows is not known", "write it another way")
}

// Check returns an *Unbounded unless each row depends only on the person whose key it has, and on data that is nobody's
// of their kind. Rows without a key may depend on anyone, and must be left out.
//
// It also reports what each column is to that person.
func Check(q Query) (roles []Role, err error) {
	var serialized struct {
		Plans []*operator `json:"plans"`
	}
	if err := json.Unmarshal(planjson.Valid(q.Plan), &serialized); err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Unbounded:
			err = failure
		default:
			panic(failure)
		}
	}()
	w := &walker{Query: q, bindings: map[tableIndex][]*column{}, ctes: map[tableIndex]*operator{}}
	result := w.walk(at(serialized.Plans, 0))
	w.checkResult(result)
	for _, c := range result.columns {
		roles = append(roles, w.roleOf(c))
	}
	return roles, nil
}

func (w *walker) roleOf(c *column) Role {
	switch {
	case c.key == w.subjectKey() && !c.optional:
		return Subject
	case c.isKey():
		return OwnKey
	default:
		return Value
	}
}

func (w *walker) checkResult(result rows) {
	if len(w.untestedMarks) > 0 {
		refuse("it has NOT IN over people's rows, or uses IN as a value, which one person's NULL changes for everyone",
			"write EXISTS or NOT EXISTS")
	}
	subject := at(result.columns, w.Subject)
	if subject.key != w.subjectKey() {
		w.refuseUnmatched(w.personsOf(result))
	}
	isSubject := func(p *person) bool { return p == subject.person.find() }
	if others := slices.DeleteFunc(w.personsOf(result), isSubject); len(others) > 0 {
		w.refuseUnmatched(others)
	}
}

// refuseUnmatched refuses rows that depend on some persons who are not known to be the rows' own.
func (w *walker) refuseUnmatched(persons []*person) {
	refuse(
		fmt.Sprintf("it combines rows of %s with other people's, or with none of their own", at(persons, 0).table),
		fmt.Sprintf("join that table on the key of the %s, or group its rows in a CTE and join that", w.Kind),
	)
}

func (w *walker) subjectKey() string {
	return catalog.Column{Subject: w.Kind}.PersonKey()
}
