package database

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Side is one of two relations whose rows are to be paired: the columns of its key, and those to read.
type Side struct {
	Relation    Relation
	Key, Values []Column
}

// Pair is a row of each of two relations, with the same key. Like a Sample, it must not be stored or shown.
type Pair struct {
	Key         string
	Left, Right []string
}

// SamplePairs reads the rows that two relations have for the same keys, within the limits of a sample. It takes the
// highest keys, since that is where two tables differ that began as one and have grown apart. If the server cannot
// pair the rows in time, there are none. An error means that the server is out of reach.
func (c *Conn) SamplePairs(ctx context.Context, left, right Side) ([]Pair, error) {
	var pairs []Pair
	failure, err := c.readBriefly(ctx, "compare two tables", func(ctx context.Context) (err error) {
		pairs, err = c.readPairs(ctx, left, right)
		return err
	})
	if failure != nil {
		return nil, err
	}
	return pairs, err
}

func (c *Conn) readPairs(ctx context.Context, left, right Side) ([]Pair, error) {
	var conditions, order []string
	for i := range left.Key {
		conditions = append(conditions, fmt.Sprintf("l.k%d = r.k%[1]d", i))
		order = append(order, fmt.Sprintf("l.k%d DESC", i))
	}
	rows, err := collect(ctx, c, fmt.Sprintf("SELECT l.*, r.* FROM (%s) l JOIN (%s) r ON %s ORDER BY %s LIMIT %d",
		c.selectSide(left, right), c.selectSide(right, left),
		strings.Join(conditions, " AND "), strings.Join(order, ", "), sampleRows))
	if err != nil {
		return nil, err
	}
	var pairs []Pair
	width := len(left.Key)
	for _, row := range rows {
		l, r := row[:width+len(left.Values)], row[width+len(left.Values):]
		if slices.Equal(l[:width], r[:width]) { // the server may ignore case, and an erasure does not
			pairs = append(pairs, Pair{Key: strings.Join(l[:width], "\x00"), Left: l[width:], Right: r[width:]})
		}
	}
	if len(rows) < sampleRows || len(pairs) == 0 {
		return pairs, nil
	}
	cutKey := pairs[len(pairs)-1].Key // the limit may have left out some of its rows
	return slices.DeleteFunc(pairs, func(p Pair) bool { return p.Key == cutKey }), nil
}

// selectSide returns a query for a side's key and values. A part of the key is text if the other side's has a type
// that the server would not compare with it.
func (c *Conn) selectSide(side, other Side) string {
	widened := strings.NewReplacer("INTEGER", "BIGINT").Replace
	var selected []string
	for i, column := range side.Key {
		part := c.quote(column.Name)
		if widened(column.Type) != widened(other.Key[i].Type) {
			part = c.sampleCell(column)
		}
		selected = append(selected, fmt.Sprintf("%s AS k%d", part, i))
	}
	for i, column := range side.Values {
		selected = append(selected, fmt.Sprintf("%s AS v%d", c.sampleCell(column), i))
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM " + c.quoteRelation(side.Relation)
}
