package neo4j

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
)

const (
	allNodes = "MATCH (n:_Node) RETURN " + wholeNode
	// A relationship without an owner was added by hand, and is not part of the catalog.
	allEdges     = "MATCH (:_Node)-[e]->(:_Node) WHERE e.owner IS NOT NULL RETURN " + wholeEdge
	restoreNodes = beginWrite + `CALL (kinds) {
		UNWIND $nodes AS p CREATE (n:_Node:$(p.label)) SET n = p.properties
	} RETURN kinds`
)

// Dump keeps writers waiting until it ends. It is never retried, since it would visit nodes twice.
func (s *store) Dump(ctx context.Context, node func(catalog.Node) error, edge func(catalog.Edge) error) error {
	err := s.read(ctx, 0, func(run runner) error {
		if err := run(allNodes, nil, func(row []any) error { return node(decodeNode(row)) }); err != nil {
			return err
		}
		return run(allEdges, nil, func(row []any) error { return edge(decodeEdge(row)) })
	})
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return s.explain(err)
}

func (s *store) Restore(ctx context.Context, nodes []catalog.Node, edges []catalog.Edge) error {
	kinds, err := checkEdges(edges)
	if err != nil {
		return err
	}
	encoded := make([]params, len(nodes))
	for i, node := range nodes {
		if encoded[i], err = encodeNode(node); err != nil {
			return err
		}
		as[params](encoded[i]["properties"])["_revision"] = node.Revision
	}
	return s.write(ctx, kinds, func(run runner) error {
		if _, err := run.one(restoreNodes, params{"kinds": kinds, "nodes": encoded}); err != nil {
			return err
		}
		if err := run.raiseFormat(nodes); err != nil {
			return err
		}
		return run.addEdges(edges, always)
	})
}
