package neo4j

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// Neo4j searches from each start anew. With more than fewStarts, a walk goes level by level to stay linear.
const fewStarts = 8

func (s *store) Walk(ctx context.Context, w catalog.Walk) ([]catalog.Edge, error) {
	kinds := slices.Compact(slices.Sorted(slices.Values(w.Kinds)))
	w.Kinds = slices.DeleteFunc(kinds, func(kind string) bool { return checkKind(kind) != nil })
	if len(w.Kinds) == 0 || w.Depth < 0 {
		return nil, ctx.Err()
	}
	if len(w.Start) > fewStarts && w.Depth != 1 {
		return s.walkLevels(ctx, w)
	}
	query, p := walkQuery(w)
	rows, err := s.query(ctx, query, p)
	if err != nil {
		return nil, err
	}
	var edges []catalog.Edge
	for _, row := range rows {
		edges = append(edges, decodeEdge(row))
	}
	return edges, nil
}

// walkQuery returns the statement for a walk. It first finds the nodes that the walk leaves, and then their edges.
// DISTINCT makes Neo4j search breadth first instead of following every path.
func walkQuery(w catalog.Walk) (string, params) {
	types := make([]string, len(w.Kinds))
	for i, kind := range w.Kinds {
		types[i] = edgeType(kind)
	}
	arrow := "-[%s:" + strings.Join(types, "|") + "%s]->"
	if w.Backward {
		arrow = "<" + strings.TrimSuffix(arrow, ">")
	}
	live := "e._current IS NOT NULL"
	if !w.AsOf.IsZero() {
		live = "e.since <= $at AND (e.until IS NULL OR e.until > $at)"
	}
	query := readLock +
		"UNWIND $start AS key MATCH (n:_Node {_key: key}) USING INDEX SEEK n:_Node(_key) WITH DISTINCT n\n"
	if w.Depth != 1 {
		length := "*0.."
		if w.Depth > 0 {
			length += fmt.Sprint(min(w.Depth-1, 1<<30))
		}
		path := fmt.Sprintf(arrow, "path", length)
		query += "MATCH (n)" + path + "(m) WHERE all(e IN path WHERE " + live + ") WITH DISTINCT m AS n\n"
	}
	// For a plain relationship the planner may scan its whole type, whereas a path is always expanded from n.
	step := fmt.Sprintf(arrow, "step", "*1..1")
	query += "MATCH (n)" + step + "() UNWIND step AS e WITH e WHERE " + live + " RETURN " + wholeEdge
	return query, params{"start": encodeKeys(w.Start), "at": storedTime(w.AsOf)}
}

func (s *store) walkLevels(ctx context.Context, w catalog.Walk) (edges []catalog.Edge, err error) {
	err = s.retry(ctx, func() error {
		return s.read(ctx, transactionTimeout, func(run runner) (err error) {
			edges, err = run.levels(w)
			return err
		})
	})
	return edges, err
}

// levels walks breadth first, with one statement for each level.
func (run runner) levels(w catalog.Walk) ([]catalog.Edge, error) {
	var edges []catalog.Edge
	seen := map[catalog.Key]bool{}
	for _, key := range w.Start {
		seen[key] = true
	}
	level := w
	level.Depth = 1
	for depth := 0; len(level.Start) > 0 && (w.Depth == 0 || depth < w.Depth); depth++ {
		query, p := walkQuery(level)
		level.Start = nil
		err := run(query, p, func(row []any) error {
			edge := decodeEdge(row)
			edges = append(edges, edge)
			// One end has been seen already, so this adds the other one, whichever way the walk goes.
			for _, key := range []catalog.Key{edge.From, edge.To} {
				if !seen[key] {
					seen[key] = true
					level.Start = append(level.Start, key)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return edges, nil
}
