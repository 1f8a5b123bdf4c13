// Package catalog is the metadata graph: zones, datasets, columns, lineage and the audit trail,
// kept in a Store.
package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// ErrConflict means that a requirement of a Change did not hold, and nothing was written. Commit returns it wrapped.
var ErrConflict = errors.New("the catalog changed in the meantime")

// Store keeps a property graph. Every method is safe for concurrent use, from several processes too,
// and sees one consistent state.
type Store interface {
	// Get returns one node for each key, in order. A node that does not exist has Revision 0.
	Get(ctx context.Context, keys ...Key) ([]Node, error)
	// List returns nodes of one kind, ordered by the bytes of their ids.
	List(ctx context.Context, r Range) ([]Node, error)
	// Walk returns each edge that a breadth-first walk crosses, once, in time linear in their number.
	Walk(ctx context.Context, w Walk) ([]Edge, error)
	// Commit applies the whole change durably, or none of it.
	Commit(ctx context.Context, c Change) error
	// Dump visits every node and then every edge, past ones too. The visitors must not use the store.
	Dump(ctx context.Context, node func(Node) error, edge func(Edge) error) error
	// Restore adds what Dump gave, revisions and times included, all or nothing. The nodes must be new.
	Restore(ctx context.Context, nodes []Node, edges []Edge) error
	Close() error
}

// Key names a node. Kind is lower-case letters and underscores; ID is any UTF-8 text.
type Key struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

// Node is a JSON object under a key.
type Node struct {
	Key
	// Revision starts at 1, also after a deletion, and rises with every write. Commit ignores the value that it is
	// given.
	Revision int64 `json:"revision"`
	// Body is returned byte for byte as it was written.
	Body json.RawMessage `json:"body"`
	// Words are what Range.Words finds the node by. Each is up to 64 lower-case letters and digits, of any script.
	Words []string `json:"words,omitempty"`
}

// Edge joins two nodes for a span of time. Kind is lower-case letters and underscores.
type Edge struct {
	Kind string `json:"kind"`
	From Key    `json:"from"`
	To   Key    `json:"to"`
	// Note says more about the edge, and is part of its identity.
	Note string `json:"note,omitempty"`
	// Owner, Since and Until are set by the store. Until is zero while the edge is current.
	Owner string    `json:"owner"`
	Since time.Time `json:"since"`
	Until time.Time `json:"until,omitzero"`
}

// Range selects nodes for List.
type Range struct {
	Kind       string
	Prefix     string // of the id
	After      string // the last id of the previous page; "" starts at the first, or at the last if Descending
	Limit      int    // 0 is no limit
	Descending bool
	// Words selects the nodes that have them all, through an index. A word that ends in * is a prefix.
	Words []string
	// KeysOnly leaves bodies and words out.
	KeysOnly bool
}

// Walk selects edges by their distance from some nodes.
type Walk struct {
	Start    []Key
	Kinds    []string  // the kinds of edge to cross; with none, none is crossed
	Backward bool      // cross edges from To to From
	Depth    int       // the most edges in a row; 0 is no limit
	AsOf     time.Time // edges with Since <= AsOf < Until; zero selects the current ones
}

// Change is requirements plus updates, which are applied in the order of the fields.
type Change struct {
	// At is when edges begin and end, kept to the microsecond. Zero is now.
	At time.Time
	// Require holds the revision that each node must have; 0 requires that it does not exist.
	Require map[Key]int64
	// Delete removes nodes with all their edges, past ones too. A missing node is no error.
	Delete []Key
	// Put creates or replaces nodes.
	Put []Node
	// Link adds to, or replaces, the edges of each owner. An edge's missing end is an error.
	Link []EdgeSet
}

// EdgeSet holds the edges that belong to one owner, such as a table or an outside job.
// An edge that the owner already has keeps its Since.
type EdgeSet struct {
	Owner string
	Edges []Edge
	// Replace ends the owner's current edges that are not in Edges.
	Replace bool
}
