package upgrade

import (
	"context"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/search"
)

// Reindex brings the search index up to date, unless it is. It must come before any other commit of a dataset, whose
// new document would make the index look current.
func Reindex(ctx context.Context, l *lake.Lake, project *definition.Project) error {
	spellings := map[string]string{}
	for _, s := range project.Steps() {
		spellings[s.To] = s.Spelling
	}
	for _, source := range project.Sources {
		spellings[lake.SourceID(source.Name)] = source.Name
	}
	return search.Upgrade(ctx, l.Catalog, spellings)
}
