// Package params holds the parameters that routes share. huma fills an embedded struct only if its name is exported.
package params

import (
	"time"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/search"
)

// Dataset names a dataset in the path.
type Dataset struct {
	Name      string `path:"name" doc:"ZONE.TABLE, source.NAME, or the name of an external dataset"`
	Namespace string `query:"namespace" doc:"Only for a dataset outside the lake"`
}

// Ref returns the dataset that the parameters name.
func (d Dataset) Ref() contract.Ref { return contract.Ref{Namespace: d.Namespace, Name: d.Name} }

// DatasetPage names a dataset, and asks for one page of a list that belongs to it.
type DatasetPage struct {
	Dataset
	contract.Paging
}

// Column names a column in the path.
type Column struct {
	Dataset
	Column string `path:"column"`
}

// Ref returns the column that the parameters name.
func (c Column) Ref() contract.Ref {
	return contract.Ref{Namespace: c.Namespace, Name: c.Name, Column: c.Column}
}

// Named is a name in the path, such as that of a pipeline or a term.
type Named struct {
	Name string `path:"name" maxLength:"200"`
}

// Numbered is an id in the path.
type Numbered struct {
	ID string `path:"id" maxLength:"200"`
}

// Match guards against a lost update.
type Match struct {
	IfMatch string `header:"If-Match" doc:"The ETag of what is replaced; needed if there is something"`
}

// Search is a text and facets.
type Search struct {
	contract.Paging
	Text  string `query:"q" maxLength:"1000"`
	Zone  string `query:"zone"`
	Area  string `query:"area"`
	Class string `query:"class"`
	Tag   string `query:"tag"`
	Term  string `query:"term"`
	Owner string `query:"owner"`
}

// Filter returns the facets.
func (s Search) Filter(kind string) search.Filter {
	if kind == "all" {
		kind = ""
	}
	return search.Filter{
		"kind":  kind,
		"zone":  s.Zone,
		"area":  s.Area,
		"class": s.Class,
		"tag":   s.Tag,
		"term":  s.Term,
		"owner": s.Owner,
	}
}

// Start names the node that lineage is explored from.
type Start struct {
	Name      string `query:"name" required:"true"`
	Namespace string `query:"namespace" doc:"Only for a dataset outside the lake"`
	Column    string `query:"column"`
	Depth     int    `query:"depth" minimum:"0" doc:"The most steps to follow; 0 is all"`
}

// Ref returns the dataset or column that the parameters name.
func (s Start) Ref() contract.Ref {
	return contract.Ref{Namespace: s.Namespace, Name: s.Name, Column: s.Column}
}

// View says how to show a graph.
type View struct {
	AsOf   time.Time `query:"as_of" doc:"The lineage as the catalog knew it at this time"`
	Format string    `query:"format" enum:"json,dot,mermaid" default:"json"`
}
