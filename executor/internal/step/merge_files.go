package step

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// Each merge adds a file. From minFilesToGroup on, it takes small ones together, up to maxGroupBytes.
const (
	minFilesToGroup = 4
	maxGroupBytes   = 4 << 20
)

// groupOldFiles divides a table's files into the groups that a step compares, and writes anew, as one. A merge's cost
// would otherwise grow with the number of merges before it.
func (p *Plan) groupOldFiles(ctx context.Context, whole engine.Input) ([][]tables.DataFile, error) {
	if len(whole.Files) < minFilesToGroup || len(p.retyped) > 0 || p.Previous.Anonymized {
		return slices.Collect(slices.Chunk(whole.Files, 1)), nil
	}
	kinds, err := p.Run.FileGroups(ctx, p.Previous, whole)
	if err != nil {
		return nil, err
	}
	var groups [][]tables.DataFile
	// filling has, for each kind of file, the index of the group that takes the next one, and sizes that group's size.
	filling := map[string]int{}
	sizes := map[string]int64{}
	for _, f := range whole.Files {
		kind := kinds[f.Location]
		i, isFilling := filling[kind]
		if !isFilling || sizes[kind]+f.Size > maxGroupBytes {
			i = len(groups)
			groups = append(groups, nil)
			filling[kind] = i
			sizes[kind] = 0
		}
		groups[i] = append(groups[i], f)
		sizes[kind] += f.Size
	}
	return groups, nil
}
