package main

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
)

// outside prints the head of the description of a dataset outside the lake.
func (p *printer) outside(d contract.Description) {
	scanned := d.Scanned
	if scanned == nil {
		scanned = &catalog.Scanned{Types: []string{d.Kind}}
	}
	p.line("%s (%s) in %s", d.Name, strings.Join(scanned.Types, ", "), d.Namespace)
	if !scanned.Gone.IsZero() {
		p.line("gone: no scan has found it since %s", formatTime(scanned.Gone))
	}
	for _, fact := range [][2]string{
		{"", d.Documentation},
		{"systems: ", strings.Join(scanned.Systems, ", ")},
		{"zone: ", d.Zone},
		{"area: ", string(d.Area)},
		{"owned there by: ", strings.Join(scanned.Owners, ", ")},
		{"primary key: ", strings.Join(scanned.PrimaryKey, ", ")},
		{"its lineage is coarse: ", scanned.Coarse},
	} {
		if fact[1] != "" {
			p.line("%s%s", fact[0], fact[1])
		}
	}
	for _, key := range scanned.ForeignKeys {
		p.line(
			"%s references %s (%s)",
			strings.Join(key.Columns, ", "),
			key.Dataset,
			strings.Join(key.References, ", "),
		)
	}
}

// outsideRemarks returns what scans say about a column: whether it has gone, why it has its classes, and its comment.
func outsideRemarks(c catalog.Column) (remarks []string) {
	if !c.Gone.IsZero() {
		remarks = append(remarks, "gone since "+formatTime(c.Gone))
	}
	for _, class := range c.Classes {
		remark := c.Reasons[class]
		if path := c.Paths[class]; c.Inferred && len(path) > 1 {
			remark = "inferred from " + path[0]
		}
		if remark != "" && !slices.Contains(remarks, remark) {
			remarks = append(remarks, remark)
		}
	}
	if c.Documentation != "" {
		remarks = append(remarks, c.Documentation)
	}
	return remarks
}
