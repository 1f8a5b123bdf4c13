package neo4j

import (
	"fmt"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// link applies edge sets in rounds. Each round takes at most one set of each owner, so that an owner's sets apply in
// order.
func (run runner) link(sets []catalog.EdgeSet, kinds []any, at time.Time) error {
	for len(sets) > 0 {
		var later []catalog.EdgeSet
		var replaced []params
		var edges []catalog.Edge
		owners := map[string]bool{}
		for _, set := range sets {
			if owners[set.Owner] {
				later = append(later, set)
				continue
			}
			owners[set.Owner] = true
			keep := params{}
			for _, e := range set.Edges {
				e.Owner = set.Owner
				e.Since = at
				e.Until = time.Time{}
				if id := identity(e); keep[id] == nil {
					keep[id] = true
					edges = append(edges, e)
				}
			}
			if set.Replace {
				replaced = append(replaced, params{"owner": digest(set.Owner), "keep": keep})
			}
		}
		if err := run.endEdges(replaced, kinds, at); err != nil {
			return err
		}
		if err := run.addEdges(edges, unlessCurrent); err != nil {
			return err
		}
		sets = later
	}
	return nil
}

// endEdges ends the current edges of each set's owner, except for those that the set keeps.
func (run runner) endEdges(sets []params, kinds []any, at time.Time) error {
	if len(sets) == 0 || len(kinds) == 0 {
		return nil
	}
	var lookups []string
	for _, stored := range kinds {
		kind := as[string](stored)
		if err := checkKind(kind); err != nil {
			return err
		}
		lookups = append(lookups, fmt.Sprintf(
			"MATCH ()-[e:%[1]s]->() USING INDEX SEEK e:%[1]s(_current) WHERE e._current STARTS WITH s.owner RETURN e",
			edgeType(kind),
		))
	}
	return run(`UNWIND $sets AS s CALL (s) { `+strings.Join(lookups, " UNION ALL ")+` }
		WITH e WHERE s.keep[e._current] IS NULL
		SET e.until = CASE WHEN e.since > $at THEN e.since ELSE $at END, e._current = null`,
		params{"sets": sets, "at": storedTime(at)}, nil)
}

// createEdges is a template with the placeholders {type} and {condition}. The statement returns the first edge whose
// start or end node is missing.
const createEdges = `UNWIND $edges AS x
OPTIONAL MATCH (a:_Node {_key: x.from}) USING INDEX SEEK a:_Node(_key)
OPTIONAL MATCH (b:_Node {_key: x.to}) USING INDEX SEEK b:_Node(_key)
CALL (a, b, x) {
	WITH a, b, x WHERE a IS NOT NULL AND b IS NOT NULL {condition}
	CREATE (a)-[e:{type}]->(b) SET e = x.properties
}
WITH a, b, x WHERE a IS NULL OR b IS NULL
RETURN x.position, a IS NULL LIMIT 1`

const (
	always        = ""
	unlessCurrent = "AND NOT EXISTS { MATCH ()-[old:{type}]->() USING INDEX SEEK old:{type}(_current) WHERE " +
		"old._current = x.properties._current }"
)

func (run runner) addEdges(edges []catalog.Edge, condition string) error {
	byKind := map[string][]params{}
	for i, e := range edges {
		encoded := encodeEdge(e)
		encoded["position"] = i
		byKind[e.Kind] = append(byKind[e.Kind], encoded)
	}
	for kind, encoded := range byKind {
		query := strings.ReplaceAll(strings.Replace(createEdges, "{condition}", condition, 1), "{type}", edgeType(kind))
		err := run(query, params{"edges": encoded}, func(row []any) error {
			e := edges[as[int64](row[0])]
			missing := e.To
			if as[bool](row[1]) {
				missing = e.From
			}
			return fmt.Errorf("cannot link %q to %q: the %s %q is not in the catalog",
				e.From.ID, e.To.ID, missing.Kind, missing.ID)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
