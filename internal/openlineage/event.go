// Package openlineage records other tools' OpenLineage events, and emits events for Sluice's own runs.
package openlineage

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// The stores index ids, which bounds their length.
const (
	maxIDBytes     = 3000
	maxColumnBytes = 1000
)

// Event is a run, job or dataset event, as far as Sluice reads or writes it.
type Event struct {
	EventType string    `json:"eventType,omitempty"`
	EventTime string    `json:"eventTime"`
	Producer  string    `json:"producer"`
	SchemaURL string    `json:"schemaURL"`
	Run       *run      `json:"run,omitempty"`
	Job       *job      `json:"job,omitempty"`
	Inputs    []dataset `json:"inputs,omitempty"`
	Outputs   []dataset `json:"outputs,omitempty"`
	Dataset   *dataset  `json:"dataset,omitempty"`

	time time.Time
}

type run struct {
	RunID  string         `json:"runId"`
	Facets map[string]any `json:"facets,omitempty"`
}

type name struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (n name) id() string { return catalog.ExternalID(n.Namespace, n.Name) }

type job struct {
	name
	Facets struct {
		Lineage *struct {
			Entries []lineageEntry `json:"entries"`
		} `json:"lineage,omitempty"`
		Documentation any `json:"documentation,omitempty"`
	} `json:"facets,omitzero"`
}

type dataset struct {
	name
	Facets       datasetFacets  `json:"facets,omitzero"`
	OutputFacets map[string]any `json:"outputFacets,omitempty"`
}

type datasetFacets struct {
	Schema        *schemaFacet   `json:"schema,omitempty"`
	ColumnLineage *columnFacet   `json:"columnLineage,omitempty"`
	Lineage       *lineageEntry  `json:"lineage,omitempty"`
	Symlinks      *symlinksFacet `json:"symlinks,omitempty"`
	Documentation *struct {
		Description string `json:"description"`
	} `json:"documentation,omitempty"`
}

type facet struct {
	Producer  string `json:"_producer"`
	SchemaURL string `json:"_schemaURL"`
}

type schemaFacet struct {
	facet
	Fields []schemaField `json:"fields"`
}

type schemaField struct {
	Name   string        `json:"name"`
	Type   string        `json:"type,omitempty"`
	Fields []schemaField `json:"fields,omitempty"`
}

type symlinksFacet struct {
	facet
	Identifiers []identifier `json:"identifiers"`
}

// identifier is another name of a dataset. Its Type is TABLE or LOCATION.
type identifier struct {
	name
	Type string `json:"type"`
}

type columnFacet struct {
	facet
	Fields  map[string]fieldInputs `json:"fields"`
	Dataset []inputField           `json:"dataset,omitempty"`
}

// lineageEntry is the newer facet "lineage", in which an input may also be a job or a whole dataset.
type lineageEntry struct {
	name
	Type   string                 `json:"type"`
	Inputs []inputField           `json:"inputs"`
	Fields map[string]fieldInputs `json:"fields"`
}

type fieldInputs struct {
	InputFields []inputField `json:"inputFields"`
	Inputs      []inputField `json:"inputs,omitempty"`
}

type inputField struct {
	name
	Type            string           `json:"type,omitempty"`
	Field           string           `json:"field"`
	Transformations []transformation `json:"transformations,omitempty"`
}

type transformation struct {
	Type        string `json:"type"`
	Subtype     string `json:"subtype,omitempty"`
	Description string `json:"description,omitempty"`
}

// timeLayouts are the accepted forms of an event's time.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00"}

// Parse reads an event. Like other receivers, it does not require schemaURL, producer or a time zone.
func Parse(encoded []byte) (e Event, err error) {
	if err := json.Unmarshal(encoded, &e); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return e, fault.Invalidf("the event has a JSON %s at %q, against the OpenLineage schema",
				wrong.Value, "."+wrong.Field)
		}
		return e, fault.Invalidf("the event is not JSON: %w", err)
	}
	for _, layout := range timeLayouts {
		if e.time, err = time.Parse(layout, e.EventTime); err == nil {
			break
		}
	}
	e.time = e.time.UTC()
	switch {
	case err != nil || e.time.Year() < 1 || e.time.Year() > 9999:
		return e, fault.Invalidf("the event needs an eventTime such as 2024-01-31T13:45:00Z")
	case e.Job == nil && (e.Dataset == nil || e.Run != nil):
		return e, fault.Invalidf("the event needs a job, or a dataset and no run")
	case e.Run != nil && (e.Run.RunID == "" || len(e.Run.RunID) > 200):
		return e, fault.Invalidf("the event's run needs a runId, such as a UUID")
	case e.Job != nil:
		return e, e.Job.check("job")
	}
	return e, nil
}

func (n name) check(what string) error {
	if n.Name == "" {
		return fault.Invalidf("a %s of the event has no name; give it a namespace and a name", what)
	}
	if len(n.id()) > maxIDBytes {
		return fault.Invalidf("the namespace and name of the %s %.40q... take over %d bytes; shorten them",
			what, n.Name, maxIDBytes)
	}
	return nil
}

// About names the job or dataset that the event is about.
func (e Event) About() string {
	if e.Job != nil {
		return e.Job.id()
	}
	return e.Dataset.id()
}
