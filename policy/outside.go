package policy

import "github.com/sluice-data/sluice/catalog"

// Outside is a dataset that a scan has found. It may also be a table of the lake that a restricted value from outside
// reaches without its class, and then has only the columns concerned.
type Outside struct {
	// Namespace is "" for a table of the lake.
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	Systems   []string     `json:"systems,omitempty"`
	Types     []string     `json:"types,omitempty"`
	Zone      string       `json:"zone,omitempty"`
	Area      catalog.Area `json:"area"`
	About
	Columns []OutsideColumn `json:"columns"`
	// Inputs are the nearest datasets upstream that have a zone.
	Inputs []OutsideInput `json:"inputs"`
}

// OutsideColumn is a column of an Outside dataset.
type OutsideColumn struct {
	catalog.Column
	About
	// Holds says for some of the classes what the values seem to be, such as "an e-mail address".
	Holds map[catalog.Class]string `json:"holds,omitempty"`
	// Coarse lists the classes that have only come along coarse lineage.
	Coarse []catalog.Class `json:"coarse,omitempty"`
}

// OutsideInput is a dataset that an Outside one is made from, by a path of datasets that starts with it.
type OutsideInput struct {
	Name string   `json:"name"`
	Zone string   `json:"zone"`
	Path []string `json:"path"`
}
