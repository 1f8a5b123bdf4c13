package contract

import (
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Pipeline is the outline of a pipeline, which anyone may see.
type Pipeline struct {
	Name    string    `json:"name"`
	Origin  string    `json:"origin" enum:"files,api"`
	Author  string    `json:"author,omitempty"`
	Updated time.Time `json:"updated,omitzero"`
	Steps   []Step    `json:"steps"`
}

// KindPipeline is the kind of the catalog's nodes that hold the pipelines from the API.
const KindPipeline = "pipeline"

// PipelineKey names the node of such a pipeline.
func PipelineKey(name string) catalog.Key { return catalog.Key{Kind: KindPipeline, ID: name} }

// Step is the outline of a step.
type Step struct {
	Name        string       `json:"name"`
	Description string       `json:"description,omitempty"`
	Type        string       `json:"type" enum:"loading,harmonization,distillation,delivering,exploration"`
	From        string       `json:"from,omitempty"`
	SQL         string       `json:"sql,omitempty" doc:"With its literals masked"`
	Inputs      []string     `json:"inputs,omitempty"`
	To          string       `json:"to"`
	Area        catalog.Area `json:"area"`
	Mode        string       `json:"mode"`
	Anonymize   bool         `json:"anonymize"`
}

// Definition is the text of a pipeline.
type Definition struct {
	Text string `json:"definition" minLength:"1" doc:"YAML or JSON: what stands under a pipeline's name in sluice.yaml"`
}
