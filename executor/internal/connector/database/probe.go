package database

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
)

// Probe is what a load of a table would meet.
type Probe struct {
	// Refusal says why the server would refuse the load, and what to do. It is "" if the table is only slow or locked.
	Refusal string
	// Unfit names the columns with a value that their type in the lake would not keep, such as a zero date.
	Unfit []string
}

// Probe has the server search a whole table for values that a load would refuse, within the limits of a sample. If
// time runs out, it finds none.
func (c *Conn) Probe(ctx context.Context, r Relation) (Probe, error) {
	var probe Probe
	failure, err := c.readBriefly(ctx, "read "+r.FullName().String(), func(ctx context.Context) (err error) {
		probe.Unfit, err = c.findUnfit(ctx, r)
		return err
	})
	if failure != nil && !strings.HasSuffix(failure.Error(), tryLater) {
		probe.Refusal = failure.Error()
	}
	return probe, err
}

func (c *Conn) findUnfit(ctx context.Context, r Relation) (unfit []string, err error) {
	table := c.quoteRelation(r)
	// MySQL does not list the columns that the user may not read, so only this tells that there are some.
	if _, err := collect(ctx, c, "SELECT * FROM "+table+" LIMIT 0"); err != nil {
		return nil, err
	}
	var names, tests []string
	for _, column := range r.Columns {
		t, _ := coltype.Parse(column.Type) // it is one of ours
		if condition := c.unfitCondition(t.Kind); condition != "" {
			names = append(names, column.Name)
			tests = append(tests, "max(CASE WHEN "+fmt.Sprintf(condition, c.quote(column.Name))+" THEN 1 END)")
		}
	}
	if len(tests) == 0 {
		return nil, nil
	}
	rows, err := collect(ctx, c, "SELECT "+strings.Join(tests, ", ")+" FROM "+table)
	if err != nil {
		return nil, err
	}
	for i, found := range rows[0] {
		if found != "" {
			unfit = append(unfit, names[i])
		}
	}
	return unfit, nil
}

func (*postgres) unfitCondition(kind string) string {
	return map[string]string{"TIME": "%s = '24:00:00'", coltype.Decimal: "%s = 'NaN'"}[kind]
}

// unfitCondition finds a month or a day of zero, and a day that its month lacks.
func (*mySQL) unfitCondition(kind string) string {
	if !isTemporal(kind) {
		return ""
	}
	return "CAST(%[1]s AS CHAR) LIKE '%%-00%%' OR DAY(%[1]s) > DAY(LAST_DAY(%[1]s))"
}

// SelectAs returns a query for a relation's columns under other names.
func (c *Conn) SelectAs(r Relation, names []string) string {
	selected := make([]string, len(r.Columns))
	for i, column := range r.Columns {
		selected[i] = c.quote(column.Name)
		if names[i] != column.Name {
			selected[i] += " AS " + c.quote(names[i])
		}
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM " + c.quoteRelation(r)
}
