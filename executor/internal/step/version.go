package step

import (
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
)

// NextVersion returns the version that the plan writes, as far as it is known before staging.
func (p *Plan) NextVersion() *lake.Table {
	previous := p.Previous
	next := &lake.Table{Memory: p.Memory, Revisions: previous.Revisions, Provenance: p.outputProvenance}
	next.Dataset = catalog.Dataset{
		Relation:    p.Output,
		Kind:        catalog.Table,
		Zone:        p.zone.Name,
		Area:        p.Area,
		Sealed:      p.sealed,
		Version:     previous.Version + 1,
		Updated:     time.Now().UTC(),
		Pipeline:    p.Pipeline,
		Step:        p.Name,
		StepType:    TypeOf(p.Step, p.zone),
		Operations:  p.operations,
		Run:         p.Run.ID,
		Anonymized:  p.releases(),
		PartitionBy: p.Settings.PartitionBy,
		Identity:    previous.Identity,
	}
	next.Author, next.MadeFrom = p.authorship()
	if p.KeepsExistingRows() {
		next.Anonymized = next.Anonymized || previous.Anonymized
		next.Closed = previous.Closed
		next.Release = previous.Release
		next.Evolved = previous.Evolved || len(p.Output.Columns) > len(previous.Columns)
	}
	if p.Restores {
		// The table still belongs to the step that wrote it.
		next.Pipeline = previous.Pipeline
		next.Step = previous.Step
		next.StepType = previous.StepType
		next.Operations = previous.Operations
	}
	p.target.describe(p, next)
	return next
}
