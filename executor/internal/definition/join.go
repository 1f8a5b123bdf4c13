package definition

import (
	"strings"
	"time"
)

// Join pairs the rows of two streamed tables whose times are at most Within apart.
type Join struct {
	Sides  [2]JoinSide
	Within time.Duration
}

// JoinSide is one of a join's tables, with its timestamp column.
type JoinSide struct{ Table, Time string }

// join reads a step's `join`, which makes it a stream step.
func (b *builder) join(step *Step, setting func(string) *node) {
	n := setting("join")
	times := n.get("time").list()
	if len(times) != len(Join{}.Sides) {
		return
	}
	join := &Join{Within: b.interval(n.get("within"))}
	for i, column := range times {
		parts := strings.SplitN(column.text(), ".", 3)
		if len(parts) != 3 {
			b.add(column.at, "%q is not a column's full name; write ZONE.TABLE.COLUMN", column.text())
			return
		}
		join.Sides[i] = JoinSide{Table: b.tableName(parts[0]+"."+parts[1], column.at), Time: parts[2]}
	}
	switch {
	case step.SQL == "":
		b.add(n.at, "a join is of two tables; load each source in a step of its own, and join them in `sql`")
	case join.Sides[0].Table == join.Sides[1].Table:
		b.add(n.at, "a join is of two different tables; stream each kind of row into a table of its own first")
	case step.StreamOf != "":
		b.add(n.at, "`join` names the streamed tables; remove `stream`")
	case setting("window") != nil:
		b.add(n.at, "a step takes a join or a window; put the window over this step's table, in another step")
	}
	step.Join = join
	step.Streamed = true
	step.StreamOf = join.Sides[0].Table
}
