package openlineage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/internal/explain"
	"github.com/sluice-data/sluice/internal/fault"
)

// claims is the lineage that the events of one run have reported. Merging gives the same result in any order, and with
// any repetition.
type claims struct {
	Time     time.Time `json:"time"` // of the latest event that completes it or names a dataset
	Complete bool      `json:"complete,omitempty"`
	// Inputs feed every output. Both identify datasets by catalog.ExternalID.
	Inputs  []string          `json:"inputs,omitempty"`
	Outputs map[string][]flow `json:"outputs,omitempty"`
}

// flow is an edge into an output. It leads from a column into the column Into, from a column to all rows by an indirect
// Use, or from a whole dataset.
type flow struct {
	Dataset string `json:"dataset"`
	Column  string `json:"column,omitempty"`
	Into    string `json:"into,omitempty"`
	Use     string `json:"use,omitempty"`
	// Expression is what the job says of how it computes the column Into, with its literals masked.
	Expression string `json:"expression,omitempty"`
}

func (c *claims) merge(other claims) {
	if other.Time.After(c.Time) {
		c.Time = other.Time
	}
	c.Complete = c.Complete || other.Complete
	c.Inputs = slices.Compact(slices.Sorted(slices.Values(append(c.Inputs, other.Inputs...))))
	for id, flows := range other.Outputs {
		c.Outputs[id] = append(c.Outputs[id], flows...)
	}
	for id, flows := range c.Outputs {
		slices.SortFunc(flows, func(a, b flow) int {
			return cmp.Or(
				cmp.Compare(a.Dataset, b.Dataset),
				cmp.Compare(a.Column, b.Column),
				cmp.Compare(a.Into, b.Into),
				cmp.Compare(a.Use, b.Use),
				cmp.Compare(a.Expression, b.Expression),
			)
		})
		c.Outputs[id] = slices.Compact(flows)
	}
}

// eventReader extracts an event's claims, and the shape of each dataset that it names. err is the first error.
type eventReader struct {
	claims
	shapes map[string]*shape
	err    error
}

func readEvent(e Event) *eventReader {
	r := &eventReader{shapes: map[string]*shape{}}
	// A job or dataset event states the whole lineage, as a completed run does.
	r.claims = claims{
		Time:     e.time,
		Complete: e.Run == nil || strings.EqualFold(e.EventType, "COMPLETE"),
		Outputs:  map[string][]flow{},
	}
	for _, d := range e.Inputs {
		r.Inputs = append(r.Inputs, r.describe(d))
	}
	outputs := e.Outputs
	if e.Dataset != nil {
		outputs = append(slices.Clip(outputs), *e.Dataset)
	}
	for _, d := range outputs {
		id := r.describe(d)
		r.flowsInto(id, nil, nil)
		if f := d.Facets.ColumnLineage; f != nil {
			r.flowsInto(id, f.Dataset, f.Fields)
		}
		if f := d.Facets.Lineage; f != nil {
			r.flowsInto(id, f.Inputs, f.Fields)
		}
	}
	if e.Job != nil && e.Job.Facets.Lineage != nil {
		for _, entry := range e.Job.Facets.Lineage.Entries {
			if entry.Type == "DATASET" {
				r.flowsInto(r.mention(entry.name, ""), entry.Inputs, entry.Fields)
			}
		}
	}
	// An event that names no dataset and completes nothing must not advance the run's time. Otherwise it could make an
	// old run the latest, and so remove the edges of newer runs.
	if len(r.shapes) == 0 && !r.Complete {
		r.Time = time.Time{}
	}
	return r
}

// mention notes that a dataset exists, with a column if one is named, and returns its id.
func (r *eventReader) mention(n name, column string) string {
	id := n.id()
	if r.shapes[id] == nil {
		r.shapes[id] = &shape{}
		r.err = cmp.Or(r.err, n.check("dataset"))
	}
	r.mentionColumn(id, column)
	return id
}

func (r *eventReader) mentionColumn(id, column string) {
	r.checkColumn(column)
	if column != "" {
		r.shapes[id].Mentioned = append(r.shapes[id].Mentioned, column)
	}
}

func (r *eventReader) checkColumn(column string) {
	if len(column) > maxColumnBytes && r.err == nil {
		r.err = fault.Invalidf("the name of the field %.40q... takes over %d bytes; shorten it", column, maxColumnBytes)
	}
}

// describe notes a dataset with its schema, documentation and symlinks, and returns its id.
func (r *eventReader) describe(d dataset) string {
	id := r.mention(d.name, "")
	var reported shape
	if d.Facets.Schema != nil {
		reported.Schema = dated[[]schemaField]{r.Time, r.flatten("", d.Facets.Schema.Fields)}
	}
	if d.Facets.Documentation != nil {
		reported.Documentation = dated[string]{r.Time, d.Facets.Documentation.Description}
	}
	if d.Facets.Symlinks != nil {
		reported.Symlinks = dated[[]string]{r.Time, symlinkIDs(d.Facets.Symlinks.Identifiers)}
	}
	r.shapes[id].merge(reported)
	return id
}

const maxSymlinks = 100

// symlinkIDs drops the symlinks that cannot be stored. The rest of their event is still worth having.
func symlinkIDs(identifiers []identifier) (ids []string) {
	for _, other := range identifiers {
		if other.check("symlink") == nil && len(ids) < maxSymlinks {
			ids = append(ids, other.id())
		}
	}
	return ids
}

// flatten lists nested fields under dotted names, each after its parent.
func (r *eventReader) flatten(prefix string, fields []schemaField) (flat []schemaField) {
	for _, f := range fields {
		r.checkColumn(prefix + f.Name)
		if f.Name != "" && r.err == nil {
			flat = append(flat, schemaField{Name: prefix + f.Name, Type: f.Type})
			flat = append(flat, r.flatten(prefix+f.Name+".", f.Fields)...)
		}
	}
	return flat
}

// flowsInto notes the flows into an output: the inputs of the whole dataset, and the inputs of each of its fields.
func (r *eventReader) flowsInto(id string, whole []inputField, fields map[string]fieldInputs) {
	r.Outputs[id] = append(r.Outputs[id], r.flows(whole, "")...)
	for column, from := range fields {
		r.mentionColumn(id, column)
		r.Outputs[id] = append(r.Outputs[id], r.flows(slices.Concat(from.InputFields, from.Inputs), column)...)
	}
}

func (r *eventReader) flows(inputs []inputField, into string) (flows []flow) {
	for _, in := range inputs {
		if in.Type == "JOB" {
			continue
		}
		from := r.mention(in.name, in.Field)
		if len(in.Transformations) == 0 {
			flows = append(flows, flow{Dataset: from, Column: in.Field, Into: into})
		}
		for _, t := range in.Transformations {
			f := flow{Dataset: from, Column: in.Field, Into: into}
			if t.Type == "INDIRECT" {
				f.Into = ""
				f.Use = uses[t.Subtype]
			} else {
				f.Expression = explain.Masked(t.Description)
			}
			flows = append(flows, f)
		}
	}
	return flows
}

// uses maps OpenLineage's kinds of indirect use to Sluice's.
var uses = map[string]string{
	"FILTER":      "filter",
	"JOIN":        "join",
	"GROUP_BY":    "group",
	"WINDOW":      "window",
	"SORT":        "sort",
	"CONDITIONAL": "condition",
}
