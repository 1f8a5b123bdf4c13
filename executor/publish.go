package executor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/delta"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// A Delta log follows the catalog, and is no part of a commit. Whoever next writes, runs, serves or maintains catches it up.

// checkPublished refuses a step whose table could not be published as it is declared.
func (p *plan) checkPublished() error {
	switch {
	case !p.settings.Delta:
		return nil
	case p.Area != catalog.Open:
		return fault.Invalidf(
			"%s is protected, and a Delta reader would pass no gate; remove `publish: delta`, or publish a release of it",
			p.To,
		)
	case p.isView():
		return fault.Invalidf(
			"%s is a view, and has no files to publish; remove `publish: delta`, or make it a table",
			p.To,
		)
	}
	_, err := delta.Schema(p.output.Columns)
	return err
}

// hasLog reports whether a table is to have a Delta log.
func (p *Project) hasLog(t *table) bool {
	return p.definition.Tables[t.Name].Delta && t.Area == catalog.Open && t.MetadataLocation != "" && len(t.Closed) == 0
}

// publish brings a table's Delta log up to date, if it is declared to have one, or withdraws that of a closed table.
func (p *Project) publish(ctx context.Context, name string) error {
	if !p.definition.Tables[name].Delta {
		return nil
	}
	dir := p.lake.Locate(p.lake.Root() + "/" + tableDir(catalog.Open, name))
	for attempt := 1; ; attempt++ {
		var seen []*table
		err := delta.Publish(ctx, p.lake, dir, func() (_ *delta.Version, err error) {
			if seen, err = p.readTables(ctx, name); err != nil {
				return nil, err
			}
			if !p.hasLog(seen[0]) {
				return nil, p.lake.RemoveAll(ctx, dir+"/"+delta.Folder)
			}
			whole, err := p.filesAs(ctx, seen[0].Dataset)
			return &delta.Version{Dataset: seen[0].Dataset, Files: whole.Files, Stamp: seen[0].memory.Stamp}, err
		})
		if err == nil {
			p.published.Store(name, seen[0].revision)
			return nil
		}
		if attempt == maxAttempts || !p.moved(ctx, seen) {
			return fmt.Errorf("the Delta log of %s is behind, until a later run catches it up: %w", name, err)
		}
	}
}

// catchUp publishes the tables that have changed since this process last did. It goes on after a failure.
func (p *Project) catchUp(ctx context.Context, names ...string) (failures []error) {
	for _, name := range names {
		if !p.definition.Tables[name].Delta {
			continue
		}
		current, err := p.readTables(ctx, name)
		if last, _ := p.published.Load(name); err == nil && last != current[0].revision {
			err = p.publish(ctx, name)
		}
		if err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

// catchUpAll is a pass of Follow.
func (p *Project) catchUpAll(ctx context.Context, _ policy.Principal, _ RunOptions) error {
	if failures := p.catchUp(ctx, slices.Sorted(maps.Keys(p.definition.Tables))...); len(failures) > 0 {
		return failures[0]
	}
	return nil
}

// inLog reports whether a file is part of a Delta log, and no draft of one.
func (p *Project) inLog(location string) bool {
	parts := strings.Split(p.lake.Relative(location), "/")
	return parts[0] == string(catalog.Open) && parts[3] == delta.Folder && !strings.HasPrefix(parts[4], ".")
}
