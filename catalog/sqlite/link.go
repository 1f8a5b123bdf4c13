package sqlite

import (
	"database/sql"
	"fmt"

	"github.com/sluice-data/sluice/catalog"
)

// The partial index edges_current serves only statements that spell out its condition.
const (
	currentEdges = "SELECT ref, kind, source, target, note FROM edges WHERE owner = ? AND until = 9223372036854775807"
	beginEdge    = `INSERT INTO edges (owner, kind, source, target, note, since, until)
		VALUES (?, ?, ?, ?, ?, ?, 9223372036854775807) ON CONFLICT DO NOTHING`
	endEdge = "UPDATE edges SET until = max(since, ?) WHERE ref = ?"
)

// identity distinguishes the current edges of one owner.
type identity struct {
	kind           string
	source, target int64
	note           string
}

// linker writes the edges of one commit.
type linker struct {
	*session
	at   int64                 // the commit's time, in microseconds
	refs map[catalog.Key]int64 // a cache of session.ref
}

func (l linker) link(set catalog.EdgeSet) error {
	wanted := make(map[identity]bool, len(set.Edges))
	for _, edge := range set.Edges {
		id, err := l.identify(edge)
		if err != nil {
			return err
		}
		wanted[id] = true
		if err := l.exec(beginEdge, set.Owner, edge.Kind, id.source, id.target, edge.Note, l.at); err != nil {
			return err
		}
	}
	if !set.Replace {
		return nil
	}
	return l.endAllBut(set.Owner, wanted)
}

func (l linker) identify(edge catalog.Edge) (identity, error) {
	source, err := l.endpoint(edge, edge.From)
	if err != nil {
		return identity{}, err
	}
	target, err := l.endpoint(edge, edge.To)
	return identity{kind: edge.Kind, source: source, target: target, note: edge.Note}, err
}

// endpoint returns the ref of the node at one end of an edge, and fails if that node is missing.
func (l linker) endpoint(edge catalog.Edge, key catalog.Key) (int64, error) {
	if ref, known := l.refs[key]; known {
		return ref, nil
	}
	ref, err := l.ref(key)
	if err == nil && ref == 0 {
		err = fmt.Errorf("cannot link %q to %q: the %s %q is not in the catalog",
			edge.From.ID, edge.To.ID, key.Kind, key.ID)
	}
	l.refs[key] = ref
	return ref, err
}

func (l linker) endAllBut(owner string, wanted map[identity]bool) error {
	var stale []int64
	err := l.each(currentEdges, []any{owner}, func(rows *sql.Rows) error {
		var ref int64
		var edge identity
		err := rows.Scan(&ref, &edge.kind, &edge.source, &edge.target, &edge.note)
		if !wanted[edge] {
			stale = append(stale, ref)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, ref := range stale {
		if err := l.exec(endEdge, l.at, ref); err != nil {
			return err
		}
	}
	return nil
}
