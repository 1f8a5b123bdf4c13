package cells

import (
	"cmp"
	"fmt"
	"slices"
)

// MemberColumn has the subject, in a relation with a row for each subject in each cell.
const MemberColumn = "member"

func membersTable(set int) string { return fmt.Sprint("sluice_members_", set) }

// Behind says who is behind each released value of one grouping set. All its strings are SQL.
type Behind struct {
	// Members is a FROM item with a row for each subject in each cell, released or not. It has the MemberKeys,
	// MemberColumn, and the OwnColumns of each restricted measure.
	Members    string
	MemberKeys []string
	// Cells is a FROM item with the released cells. Shown says, for each restricted measure, whether one has its value.
	Cells    string
	CellKeys []string
	Shown    []string
}

// OwnColumns names the columns with what a member contributes to the restricted measure with this index: the total of
// their amounts, the number of those, and a Bloom filter of 32 bits of those that are not zero.
func OwnColumns(measure int) (total, rows, values string) {
	return fmt.Sprint("own_total_", measure), fmt.Sprint("own_rows_", measure), fmt.Sprint("own_values_", measure)
}

// MembersWith selects the members of the cells, with the OwnColumns for some amounts.
func (g Grouping) MembersWith(amounts []Amount) string {
	var own []string
	for i, amount := range amounts {
		own = append(own, amount.ownColumns(i, "true"))
	}
	return g.members(nil, own)
}

// membersOf selects the members of a set's cells, for both its guards and Behind. To group the rows by person is the
// largest part of what either costs.
func (a Aggregate) membersOf(set int) string {
	rows, hidden := a.rowsOf(set)
	var own []string
	for guard, m := range a.guarded() {
		counted := cmp.Or(m.Filter, "true")
		if hidden != nil {
			counted += " AND NOT " + hidden[guard]
		}
		own = append(own, m.Guard.Amount.ownColumns(guard, counted))
	}
	return a.grouping(rows, a.keysOf(set)).members(a.guards(hidden), own)
}

// Behind describes each set of an aggregate that has just been staged with KeepsMembers.
func (a Aggregate) Behind() []Behind {
	all := make([]Behind, len(a.Sets))
	for set := range all {
		keys := a.keysOf(set)
		all[set] = Behind{Members: membersTable(set), MemberKeys: keys, Cells: setTable(set), CellKeys: keys}
		for guard, m := range a.guarded() {
			isShown := "NOT " + UnsafeColumn(guard) + " AND " + m.Column + " IS NOT NULL"
			if m.Guard.Amount.IsCount {
				// The amount of a count of a constant is 1 for each row, even if the constant is NULL.
				isShown += " AND " + m.Column + " > 0"
			}
			all[set].Shown = append(all[set].Shown, isShown)
		}
	}
	return all
}

// DropMembers returns the statements that free what KeepsMembers has left in the session.
func (a Aggregate) DropMembers() (statements []string) {
	for set := range a.Sets {
		statements = append(statements, "DROP TABLE IF EXISTS "+membersTable(set))
	}
	return statements
}

func (a Aggregate) guarded() []Measure {
	return slices.DeleteFunc(slices.Clone(a.Measures), func(m Measure) bool { return m.Guard == nil })
}
