// Package measure measures how anonymous a staged release is. It shares no code with package anonymize, so that a bug
// there is caught here.
package measure

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// Engine keeps temporary tables, and answers a query with one row of integers, NULL as 0.
type Engine interface {
	Exec(ctx context.Context, statement string) error
	Ints(ctx context.Context, sql string) ([]int64, error)
}

// Release says where a staged release is in an engine. All its strings except a column's Name are SQL.
type Release struct {
	// Input has every row, generalized. Staged has what is to be written.
	Input, Staged string
	// Subject is a column of Input and, unless the release is an aggregate, of Staged.
	Subject    string
	Groups     []Column
	Sensitive  []Column
	Pseudonyms []Column
	// Public has the other columns that are not restricted.
	Public []Column
	// Earlier is the table that the release is appended to, if any.
	Earlier string
	// WithDistances is set if t-closeness is to be measured.
	WithDistances bool

	Aggregate bool
	K         int
	MaxShare  float64
	Measures  []Measure // those of restricted columns
	// Remainder is the column of Staged, if any, that marks the cell for all rows that no other cell covers.
	Remainder string
	// Weight is the column of Input, if any, that says how many of one subject's rows each of its rows stands for. Only
	// an aggregate without Measures may have one.
	Weight string
}

// countInputRows returns the aggregate that counts the rows which some rows of Input stand for.
func (r Release) countInputRows() string {
	if r.Weight == "" {
		return "count(*)"
	}
	return "sum(" + r.Weight + ")::BIGINT"
}

// Column is a released column.
type Column struct {
	Name string
	// Staged is its name in Input and Staged. Written computes the stored value, one to one, from that.
	Staged, Written string
	// Text is set for a column whose values people have typed, and may have typed in several ways.
	Text bool
	// Type is that of the stored value. Only the distance of a sensitive column needs it.
	Type string
}

// Measure is a column of an aggregate, whose value is restricted.
type Measure struct {
	Name, Staged string
	// Of is the input's column that it is taken of. Only a Release needs it.
	Of string
	// Contribution is the number that a row of the input adds to it. NULL and zero are none.
	Contribution string
	// Additive is set if the value is made of shares, of which a few people may hold most.
	Additive bool
}

// members has a row for each subject in each released group, with their number of rows there.
const members = "measured_members"

// Of measures a release.
func Of(ctx context.Context, e Engine, r Release) (*policy.Measured, error) {
	if r.Weight != "" && (!r.Aggregate || len(r.Measures) > 0) {
		return nil, errors.New("only an aggregate of public values can be measured by weight; this is a bug in Sluice")
	}
	found := &policy.Anonymity{
		GroupColumns: []string{},
		Diversity:    map[string]int64{},
		Combinations: map[string]int64{},
		ThinCells:    map[string]int64{},
	}
	for _, g := range r.Groups {
		found.GroupColumns = append(found.GroupColumns, g.Name)
	}
	sizes := "SELECT count(" + r.Subject + ") AS subjects, sum(own) AS covered FROM " + members +
		" GROUP BY " + r.groupKey()
	if r.Aggregate {
		sizes = r.cellSizes()
	} else {
		const create = "CREATE OR REPLACE TEMP TABLE %s AS SELECT %s, count(*) AS own FROM %s GROUP BY %[2]s"
		if err := e.Exec(ctx, fmt.Sprintf(create, members, r.withGroups(r.Subject, staged), r.Staged)); err != nil {
			return nil, err
		}
	}
	counts, err := e.Ints(
		ctx,
		fmt.Sprintf("SELECT (SELECT %s FROM %s), count(*), min(subjects), sum(covered)::BIGINT, %s%s FROM (%s)",
			r.countInputRows(), r.Input, riskSums, r.cellCounts(), sizes),
	)
	if err != nil {
		return nil, err
	}
	releasedRows := counts[3]
	found.InputRows = counts[0]
	found.Groups = counts[1]
	found.SmallestGroup = counts[2]
	found.WithheldRows = found.InputRows - releasedRows
	found.Risk = risk(found.GroupColumns, releasedRows, found.SmallestGroup, counts[4], counts[5])
	if r.Aggregate {
		found.FoldedRows = counts[6]
		for i, m := range r.Measures {
			found.ThinCells[m.Name] = counts[7+i]
		}
		found.DominatedCells, err = r.dominatedCells(ctx, e)
		return &policy.Measured{Rows: found.Groups, Anonymity: found}, err
	}
	for _, c := range r.Sensitive {
		if found.Diversity[c.Name], err = queryInt(ctx, e, r.leastDiversity(c.Staged)); err != nil {
			return nil, err
		}
		if err := r.measureSpellings(ctx, e, c, found); err != nil {
			return nil, err
		}
	}
	if found.Distances, err = r.distances(ctx, e); err != nil {
		return nil, err
	}
	for _, c := range r.Pseudonyms {
		if found.Combinations[c.Name], err = queryInt(ctx, e, r.mostCombinations(c)); err != nil {
			return nil, err
		}
	}
	if found.PublicRisk, err = r.publicRisk(ctx, e, found.Risk, releasedRows); err != nil {
		return nil, err
	}
	return &policy.Measured{Rows: releasedRows, Anonymity: found}, nil
}

// measureSpellings finds the diversity without regard to case and spaces, if some values differ in nothing else.
func (r Release) measureSpellings(ctx context.Context, e Engine, c Column, found *policy.Anonymity) error {
	if !c.Text {
		return nil
	}
	folded := fmt.Sprintf("lower(replace(replace(replace(%s, '\u00a0', ''), '\t', ''), ' ', ''))", c.Staged)
	const countVariants = "SELECT count(%s) - count(DISTINCT %s) FROM (SELECT DISTINCT %[1]s FROM %[3]s)"
	variants, err := queryInt(ctx, e, fmt.Sprintf(countVariants, c.Staged, folded, r.Staged))
	if err != nil || variants == 0 {
		return err
	}
	if found.DiversityIgnoringCase == nil {
		found.DiversityIgnoringCase = map[string]int64{}
	}
	found.DiversityIgnoringCase[c.Name], err = queryInt(ctx, e, r.leastDiversity(folded))
	return err
}

func queryInt(ctx context.Context, e Engine, sql string) (int64, error) {
	row, err := e.Ints(ctx, sql)
	if err != nil {
		return 0, err
	}
	return row[0], nil
}

// withGroups returns an SQL list of a first expression, followed by one for each group column.
func (r Release) withGroups(first string, expression func(Column) string) string {
	list := []string{first}
	for _, g := range r.Groups {
		list = append(list, expression(g))
	}
	return strings.Join(list, ", ")
}

func staged(c Column) string { return c.Staged }

// groupKey returns the list for GROUP BY. It starts with a constant, so that without group columns all rows form one
// group, and no rows form none.
func (r Release) groupKey() string { return r.withGroups("1 + 0", staged) }

// leastDiversity selects the smallest diversity of any group: the number of distinct values that each come from a
// different subject. That is the size of a bipartite matching. The result is exact up to 2, and if each subject has one
// value; otherwise it is a lower bound.
func (r Release) leastDiversity(value string) string {
	return fmt.Sprintf(`SELECT min(found) FROM (
		SELECT greatest(
			count(DISTINCT CASE WHEN chosen THEN known END),
			least(2, count(DISTINCT known), count(DISTINCT CASE WHEN known IS NOT NULL THEN %[2]s END))) AS found
		FROM (
			SELECT *,
				row_number() OVER (PARTITION BY %[2]s, %[3]s ORDER BY known IS NULL, hash(%[2]s, known)) = 1 AS chosen
			FROM (SELECT DISTINCT %[5]s, CASE WHEN %[2]s IS NOT NULL THEN %[1]s END AS known FROM %[4]s))
		GROUP BY %[3]s)`, value, r.Subject, r.groupKey(), r.Staged, r.withGroups(r.Subject, staged))
}

// mostCombinations selects the most groups that one pseudonym is in, those released earlier included.
func (r Release) mostCombinations(pseudonym Column) string {
	pairs := fmt.Sprintf("SELECT DISTINCT %s FROM %s", r.withGroups(pseudonym.Staged, staged), r.Staged)
	if pseudonym.Staged == r.Subject {
		pairs = fmt.Sprintf("SELECT %s FROM %s", r.withGroups(r.Subject, staged), members)
	}
	if r.Earlier != "" {
		pairs = fmt.Sprintf(
			"SELECT %s FROM (%s) UNION SELECT %s FROM %s",
			r.withGroups(pseudonym.Written, func(c Column) string { return c.Written }),
			pairs,
			r.withGroups(sqltext.Name(pseudonym.Name), func(c Column) string { return sqltext.Name(c.Name) }),
			r.Earlier,
		)
	}
	return fmt.Sprintf(
		"SELECT max(n) FROM (SELECT count(*) AS n FROM (%s) AS pairs(pseudonym) WHERE pseudonym IS NOT NULL GROUP "+
			"BY pseudonym)",
		pairs,
	)
}
