// Package transfer moves a catalog between stores, through a file of JSON lines:
// a header, the nodes, the edges and an end line.
package transfer

import (
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
)

const formatName = "sluice-catalog"

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// line is a line after the header. Exactly one of its fields is set.
type line struct {
	Node *node         `json:"node,omitempty"`
	Edge *catalog.Edge `json:"edge,omitempty"`
	End  *end          `json:"end,omitempty"`
}

// node holds its body as a string, since embedded JSON would be reformatted.
type node struct {
	catalog.Key
	Revision int64    `json:"revision"`
	Words    []string `json:"words,omitempty"`
	Body     string   `json:"body,omitempty"`
	// Bytes stands in for a Body that is not UTF-8.
	Bytes []byte `json:"bytes,omitempty"`
}

type end struct {
	Nodes int `json:"nodes"`
	Edges int `json:"edges"`
	// SHA256 covers all the lines before this one.
	SHA256 string `json:"sha256"`
}

func encodeNode(n catalog.Node) *node {
	if !utf8.Valid(n.Body) {
		return &node{Key: n.Key, Revision: n.Revision, Words: n.Words, Bytes: n.Body}
	}
	return &node{Key: n.Key, Revision: n.Revision, Words: n.Words, Body: string(n.Body)}
}

func (n *node) decode() catalog.Node {
	return catalog.Node{Key: n.Key, Revision: n.Revision, Words: n.Words, Body: append(n.Bytes, n.Body...)}
}
