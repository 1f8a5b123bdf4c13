package step

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/lineage"
)

// planProvenance works out what the step's result is made from, and what its table will be.
func (p *Plan) planProvenance(ctx context.Context) (err error) {
	if p.history, err = provenance.Read(ctx, p.Run.Lake.Catalog, p.To); err != nil {
		return err
	}
	p.Provenance.Versions = map[catalog.Key]provenance.Graph{}
	upstream := provenance.Graph{}
	for _, input := range p.Inputs {
		graph, err := p.provenanceOfInput(ctx, input)
		if err != nil {
			return err
		}
		p.Provenance.Versions[catalog.VersionKey(input.Name, input.Version)] = graph
		upstream.Merge(graph)
	}
	if p.Restores {
		// The old rows come back as they were made.
		p.Provenance.Target = upstream
		p.outputProvenance = upstream
		return nil
	}
	if p.KeepsExistingRows() {
		upstream.Merge(p.history.Latest())
		upstream.Merge(p.Previous.Provenance)
	}
	p.Provenance.Target = p.provenanceOf(p.Result, p.Result.ColumnNames(), p.Analysis, upstream)
	if p.Block == nil {
		p.outputProvenance = p.provenanceOf(p.Output, p.Result.ColumnNames(), p.Analysis, upstream)
		return nil
	}
	throughBlock := p.Block.Lineage(withSharedAsDirect(p.Analysis))
	p.outputProvenance = p.provenanceOf(p.Output, p.Block.Output().ColumnNames(), throughBlock, upstream)
	return nil
}

// provenanceOfInput returns what an input's rows are made from. Beneath a view may lie versions that the catalog does
// not have yet, such as the step's earlier outputs.
func (p *Plan) provenanceOfInput(ctx context.Context, input *query.Input) (merged provenance.Graph, err error) {
	merged = provenance.Graph{}
	for _, in := range query.Flatten([]*query.Input{input}) {
		graph := in.Provenance
		if graph == nil {
			if graph, err = provenance.OfVersion(ctx, p.Run.Lake.Catalog, in.Name, in.Version); err != nil {
				return nil, err
			}
		}
		merged.Merge(graph)
	}
	return merged, nil
}

// provenanceOf returns the provenance of a relation. The analysis says how the step makes the named columns of it.
func (p *Plan) provenanceOf(
	table catalog.Relation, columns []string, analysis lineage.Analysis, upstream provenance.Graph,
) provenance.Graph {
	graph := provenance.Graph{}
	graph.Merge(upstream)
	graph.AddFlows(p.To, columns, analysis)
	graph.Add(p.To, provenance.Statement(lake.Digest(p.SQL, p.Anonymize, p.commandDigest)))
	for _, input := range p.Inputs {
		graph.Add(p.To, input.Name)
	}
	if p.Main() != p.To {
		graph.AddTwin(table, p.Main())
	}
	return graph.Of(table)
}

// withSharedAsDirect lets the columns that a join has compared pass an anonymize block, which keeps only direct flows.
func withSharedAsDirect(a lineage.Analysis) lineage.Analysis {
	a.Outputs = slices.Clone(a.Outputs)
	for i, output := range a.Outputs {
		a.Outputs[i].Direct = slices.Concat(output.Direct, output.Shared)
	}
	return a
}
