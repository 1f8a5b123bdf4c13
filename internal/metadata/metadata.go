// Package metadata stores people's annotations of data, following the HANDLE model: any number of metadata nodes,
// each with a context, a category and free-form properties, can be attached to a data node.
package metadata

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Kinds of node and of edge.
const (
	Kind          = "metadata"
	KindTerm      = "term"
	EdgeDescribes = "describes" // metadata to data node
	EdgePartOf    = "part_of"   // file or row to dataset
	EdgeMeans     = "means"     // dataset or column to term
)

// The granularities of a data node.
const (
	Lake   = "lake"
	Table  = "table"
	Column = "column"
	File   = "file"
	Row    = "row"
)

// The contexts whose properties Sluice itself reads.
const (
	ContextAbout   = "about"
	ContextComment = "comment"
)

// Target is a data node: the lake, or a zone, table, column, file or row that metadata is attached to.
type Target struct {
	Granularity string `json:"granularity" enum:"lake,table,column,file,row" doc:"With a zone, lake means that part of it"`
	Zone        string `json:"zone,omitempty"`
	Dataset     string `json:"dataset,omitempty"`
	Column      string `json:"column,omitempty"`
	File        string `json:"file,omitempty"`
	Row         string `json:"row,omitempty" doc:"A keyed digest of the row's key, whose values may be personal"`
}

// IsZone reports whether the target is a zone. That has no granularity of its own, since clients of the API may know
// only those of its first release.
func (t Target) IsZone() bool { return t.Granularity == Lake && t.Zone != "" }

// Key names the target's node.
func (t Target) Key() catalog.Key {
	if t.IsZone() {
		return catalog.Key{Kind: catalog.KindZone, ID: t.Zone}
	}
	switch t.Granularity {
	case Lake:
		return catalog.Key{Kind: Lake, ID: Lake}
	case Table:
		return catalog.DatasetKey(t.Dataset)
	case Column:
		return catalog.ColumnKey(t.Dataset, t.Column)
	default:
		return catalog.Key{Kind: t.Granularity, ID: t.Dataset + "/" + t.File + t.Row}
	}
}

// Item is one metadata node.
type Item struct {
	ID         string          `json:"id"`
	Target     Target          `json:"target"`
	Context    string          `json:"context"`
	Category   string          `json:"category" enum:"business,technical,operational"`
	Properties json.RawMessage `json:"properties"`
	Author     string          `json:"author"`
	Created    time.Time       `json:"created"`
	Editor     string          `json:"editor"`
	Updated    time.Time       `json:"updated"`
}

// Key names an item's node.
func Key(id string) catalog.Key { return catalog.Key{Kind: Kind, ID: id} }

// shortDigest returns a short digest. An item's id starts with the digests of its dataset and its target, so that all
// items
// of either one form a single range of ids.
func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// AboutRange selects the About of a dataset and those of its columns.
func AboutRange(dataset string) catalog.Range {
	return catalog.Range{Kind: Kind, Prefix: shortDigest(dataset) + "a"}
}

// AboutID returns the id of a dataset's or a column's About. Within the lake, it ignores the case of a column's name.
func AboutID(t Target) string { return AboutRange(t.Dataset).Prefix + shortDigest(foldColumn(t)) }

// ItemRange selects a target's items other than its About, the oldest first. With parts, it selects the items of all
// targets in the same dataset.
func ItemRange(t Target, parts bool) catalog.Range {
	r := catalog.Range{Kind: Kind, Prefix: shortDigest(t.Dataset) + "i"}
	switch {
	case parts:
	case t.IsZone():
		r.Prefix += shortDigest("zone " + t.Zone)
	default:
		r.Prefix += shortDigest(t.Granularity + " " + foldColumn(t) + t.File + t.Row)
	}
	return r
}

// foldColumn returns the target's column name in the form in which names are compared.
func foldColumn(t Target) string {
	if strings.HasPrefix(t.Dataset, "[") {
		return t.Column // outside the lake, case may matter
	}
	return strings.ToLower(t.Column)
}

// NewID returns an id in ItemRange.
func NewID(t Target, at time.Time) string {
	return fmt.Sprintf("%s%014x%s", ItemRange(t, false).Prefix, at.UnixMicro(), strings.ToLower(rand.Text()[:6]))
}

// Put adds an item to a change, with its data node and its links to terms.
func Put(change *catalog.Change, item Item, terms []string) {
	target := item.Target.Key()
	edges := []catalog.Edge{{Kind: EdgeDescribes, From: Key(item.ID), To: target}}
	switch item.Target.Granularity {
	case File, Row:
		change.Link = append(change.Link, catalog.EdgeSet{
			Owner: "parts " + item.Target.Dataset,
			Edges: []catalog.Edge{{Kind: EdgePartOf, From: target, To: catalog.DatasetKey(item.Target.Dataset)}},
		})
		change.PutJSON(target, item.Target)
	case Lake:
		if !item.Target.IsZone() { // a zone's node holds the zone
			change.PutJSON(target, item.Target)
		}
	}
	for _, term := range terms {
		edges = append(edges, catalog.Edge{Kind: EdgeMeans, From: target, To: TermKey(term)})
	}
	if item.Context == ContextAbout {
		change.PutJSON(revisionKey(item.Target.Dataset), struct{}{})
	}
	change.PutJSON(Key(item.ID), item)
	change.Link = append(change.Link, catalog.EdgeSet{Owner: edgeOwner(item), Edges: edges, Replace: true})
}

func edgeOwner(item Item) string { return "metadata " + item.ID }
