package executor

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// sweep removes the files that no version needs, and returns how many. With a time, it spares those written since.
// A writer whose files it removes cannot commit them, and starts over.
func (p *Project) sweep(ctx context.Context, input policy.Input, spareSince time.Time) (removed int, err error) {
	entries, err := p.lake.List(ctx, p.lake.Root())
	if err != nil {
		return 0, err
	}
	byTable := map[string][]string{}
	for _, entry := range entries {
		// AREA/ZONE/TABLE/FOLDER/FILE, or deeper for what Spark has staged
		path := strings.Split(p.lake.Relative(entry.Location), "/")
		if path[len(path)-1] == markerName {
			return 0, fault.Invalidf(
				"%s shows that another lake lies inside this one, so nothing is swept up; move one of them",
				entry.Location,
			)
		}
		isArea := path[0] == string(catalog.Open) || path[0] == string(catalog.Protected)
		if len(path) >= 5 && isArea && (spareSince.IsZero() || entry.Modified.Before(spareSince)) {
			byTable[path[1]+"."+path[2]] = append(byTable[path[1]+"."+path[2]], entry.Location)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byTable)) {
		orphans, err := p.orphans(ctx, name, byTable[name])
		if err == nil && len(orphans) > 0 {
			var fence catalog.Change
			fence.PutJSON(fenceKey(name), struct{}{})
			input.Object = name
			if err = p.guard.Commit(ctx, input, fence); err == nil {
				orphans, err = p.orphans(ctx, name, orphans)
			}
		}
		for i := 0; i < len(orphans) && err == nil; i++ {
			err, removed = p.lake.Remove(ctx, orphans[i]), removed+1
		}
		if err != nil {
			return removed, err
		}
	}
	return removed, nil
}

// orphans returns those of a table's files that none of its versions needs.
func (p *Project) orphans(ctx context.Context, name string, files []string) ([]string, error) {
	for attempt := 1; ; attempt++ {
		r, err := p.newRevision(ctx, name)
		if err != nil {
			return nil, err
		}
		needed, err := p.filesOf(ctx, r.all)
		if err == nil {
			return slices.DeleteFunc(
				files,
				func(file string) bool { return needed[file] || p.hasLog(r.previous) && p.inLog(file) },
			), nil
		}
		if attempt == maxAttempts || !p.moved(ctx, []*table{r.previous}) {
			return nil, err
		}
	}
}
