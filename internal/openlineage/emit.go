package openlineage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/explain"
)

const (
	producer = "https://github.com/sluice-data/sluice"
	specs    = "https://openlineage.io/spec/"
)

func facetOf(version, schema string) facet {
	return facet{producer, specs + "facets/" + version + "/" + schema + ".json#/$defs/" + schema}
}

// subtypes maps Sluice's kinds of indirect use to OpenLineage's.
var subtypes = map[string]string{
	"filter":     "FILTER",
	"null_check": "FILTER",
	"join":       "JOIN",
	"group":      "GROUP_BY",
	"count":      "GROUP_BY",
	"window":     "WINDOW",
	"sort":       "SORT",
}

// Step is one step of one of Sluice's runs. OpenLineage knows it as a job with a run of its own.
type Step struct {
	Namespace, Job, Run string
	Description         string
	// Expressions has the masked expressions of the output's columns.
	Expressions map[catalog.Key]string
	Inputs      []catalog.Relation
	// File is the path or glob of the step's source, if its only input is a source of files.
	File   string
	Output catalog.Relation
	Edges  []catalog.Edge
	// Symlinks has the ids that OpenLineage's conventions give the inputs and the output, by their names in the lake.
	Symlinks map[string][]string
}

// Started is the event of a step that has passed the gate.
func (s Step) Started() Event { return s.event("START") }

// Failed is the event of a step that was denied, failed or, if aborted, was cancelled.
func (s Step) Failed(message string, aborted bool) Event {
	e := s.event("FAIL")
	if aborted {
		e.EventType = "ABORT"
	}
	e.Run.Facets = map[string]any{"errorMessage": struct {
		facet
		Message  string `json:"message"`
		Language string `json:"programmingLanguage"`
	}{facetOf("1-0-1", "ErrorMessageRunFacet"), message, "go"}}
	return e
}

// Completed is the event of a commit, with its column lineage.
func (s Step) Completed(rows int64) Event {
	e := s.event("COMPLETE")
	e.Outputs[0].Facets = datasetFacets{
		Schema:        schemaOf(s.Output),
		ColumnLineage: s.columnLineage(),
		Symlinks:      symlinksOf(e.Outputs[0].name, s.Symlinks[s.Output.Name]),
	}
	e.Outputs[0].OutputFacets = map[string]any{"outputStatistics": struct {
		facet
		RowCount int64 `json:"rowCount"`
	}{facetOf("1-0-2", "OutputStatisticsOutputDatasetFacet"), rows}}
	return e
}

func (s Step) event(eventType string) Event {
	e := Event{
		EventType: eventType,
		Producer:  producer,
		SchemaURL: specs + "2-0-2/OpenLineage.json#/$defs/RunEvent",
		Run:       &run{RunID: uuid.NewSHA1(uuid.NameSpaceURL, []byte(s.Namespace+"/"+s.Run+"/"+s.Job)).String()},
		Job:       &job{name: name{s.Namespace, s.Job}},
		Outputs:   []dataset{{name: name{s.Namespace, s.Output.Name}}},
		time:      time.Now().UTC(),
	}
	if s.Description != "" {
		e.Job.Facets.Documentation = struct {
			facet
			Description string `json:"description"`
		}{facetOf("1-1-0", "DocumentationJobFacet"), s.Description}
	}
	e.EventTime = e.time.Format(time.RFC3339Nano)
	for _, input := range s.Inputs {
		own := s.nameOf(input)
		facets := datasetFacets{Schema: schemaOf(input), Symlinks: symlinksOf(own, s.Symlinks[input.Name])}
		e.Inputs = append(e.Inputs, dataset{name: own, Facets: facets})
	}
	return e
}

func (s Step) nameOf(input catalog.Relation) name {
	if s.File != "" {
		return fileName(s.File)
	}
	return name{s.Namespace, input.Name}
}

func schemaOf(r catalog.Relation) *schemaFacet {
	schema := &schemaFacet{facet: facetOf("1-2-0", "SchemaDatasetFacet"), Fields: []schemaField{}}
	for _, c := range r.Columns {
		schema.Fields = append(schema.Fields, schemaField{Name: c.Name, Type: c.Type})
	}
	return schema
}

func (s Step) columnLineage() *columnFacet {
	known := map[catalog.Key]inputField{}
	for _, input := range s.Inputs {
		for _, c := range input.Columns {
			known[catalog.ColumnKey(input.Name, c.Name)] = inputField{name: s.nameOf(input), Field: c.Name}
		}
	}
	found := &columnFacet{facet: facetOf("1-2-0", "ColumnLineageDatasetFacet"), Fields: map[string]fieldInputs{}}
	edges := slices.SortedFunc(slices.Values(s.Edges), func(a, b catalog.Edge) int {
		return cmp.Or(cmp.Compare(a.From.ID, b.From.ID), cmp.Compare(a.Note, b.Note))
	})
	for _, e := range edges {
		from := known[e.From]
		switch e.Kind {
		case catalog.EdgeDirect:
			column := strings.TrimPrefix(e.To.ID, s.Output.Name+".")
			from.Transformations = []transformation{{Type: "DIRECT", Description: explain.Shorten(s.Expressions[e.To])}}
			found.Fields[column] = fieldInputs{InputFields: append(found.Fields[column].InputFields, from)}
		case catalog.EdgeIndirect:
			from.Transformations = []transformation{{Type: "INDIRECT", Subtype: subtypes[e.Note]}}
			found.Dataset = append(found.Dataset, from)
		}
	}
	return found
}
