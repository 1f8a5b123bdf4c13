package executor

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/policy"
)

const (
	// A run of at least minSmallFiles files under smallFileBytes is worth merging.
	smallFileBytes = 32 << 20
	minSmallFiles  = 4
)

// smallRuns returns the stretches of small files of one kind that are worth merging.
func smallRuns(files []tables.DataFile, kinds map[string]string) (runs [][]tables.DataFile) {
	files = slices.Clone(files)
	slices.SortStableFunc(
		files,
		func(a, b tables.DataFile) int { return cmp.Compare(kinds[a.Location], kinds[b.Location]) },
	)
	var end int
	for start := 0; start < len(files); start = max(end, start+1) {
		size := int64(0)
		for end = start; end < len(files) && files[end].Size < smallFileBytes && size < maxPartBytes && kinds[files[end].Location] == kinds[files[start].Location]; end++ {
			size += files[end].Size
		}
		if end-start >= minSmallFiles {
			runs = append(runs, files[start:end])
		}
	}
	return runs
}

// compact merges small files into a new version with the same rows, and returns how many. If a writer gets in first, it gives way.
// In tiers, it merges only files that span about as many versions, so that a row is rewritten few times however often this runs.
func (p *Project) compact(
	ctx context.Context,
	who policy.Principal,
	name string,
	inTiers bool,
) (merged int, err error) {
	r, err := p.newRevision(ctx, name)
	if err != nil {
		return 0, err
	}
	old := r.previous
	whole, err := p.filesAs(ctx, old.Dataset)
	if err != nil || len(whole.Files) < minSmallFiles {
		return 0, err
	}
	kinds, err := tables.Partitions(ctx, whole.Store, old.MetadataLocation, whole.Files, old.PartitionBy)
	if err != nil {
		return 0, err
	}
	// Rows expire by the file, so with a retention only the files of one day are merged.
	if retention := p.definition.Retention(name); retention.Keep > 0 && retention.Column == "" {
		for _, f := range whole.Files {
			kinds[f.Location] += f.Written().UTC().Format(time.DateOnly)
		}
	}
	// A stream tells new rows by their files, so those that one has yet to read stay apart.
	upTo, err := p.streamedUpTo(ctx, old)
	if err != nil {
		return 0, err
	}
	for _, f := range whole.Files {
		if first, last := f.Versions(); last > upTo || inTiers && last > old.Version-minSmallFiles {
			kinds[f.Location] = f.Location
		} else if inTiers {
			kinds[f.Location] += fmt.Sprint(" tier ", bits.Len(uint(last-first))/3)
		}
	}
	runs := smallRuns(whole.Files, kinds)
	if len(runs) == 0 {
		return 0, nil
	}
	zone, _ := p.definition.Zone(old.Zone)
	step := &definition.Step{To: name, Area: old.Area, Mode: "overwrite"}
	previous := *old
	previous.Closed = nil // the files stay, and so does the closure
	s := &staged{
		table: r.next,
		plan:  &plan{task: task{Step: step}, zone: zone, sealed: old.Sealed, previous: &previous, output: old.Relation},
	}
	s.plan.compacts = true
	r.next.Version, r.next.Updated = old.Version+1, time.Now().UTC()
	for _, files := range runs {
		small := part{Dataset: old.Dataset, files: files}
		query := small.all()
		if merged += len(files); old.Anonymized {
			query += " ORDER BY random()"
		}
		if err == nil {
			err = p.within(
				ctx,
				small,
				engine.Options{},
				func(session *engine.Session) error { return r.replace(ctx, session, small, query) },
			)
		}
	}
	var files []tables.DataFile
	for _, f := range whole.Files {
		if others, replaced := r.replaced[f.Location]; replaced {
			files = append(files, others...)
		} else {
			files = append(files, f)
		}
	}
	if err == nil {
		err = p.beginDraft(ctx, s)
	}
	if err == nil {
		r.drafts = append(r.drafts, s.draft)
		err = p.finishDraft(ctx, s, files)
	}
	if err == nil && r.next.Rows != old.Rows {
		err = fmt.Errorf("merging its files gave %d rows of %d, so it was left as it was", r.next.Rows, old.Rows)
	}
	if err == nil {
		r.next.succeed(&r.change, old)
		if err = r.commit(
			ctx,
			policy.Input{Action: "maintain", Principal: who, Measured: &policy.Measured{Rows: old.Rows}},
		); err == nil {
			return merged, nil
		}
	} else {
		r.discard(ctx)
	}
	if p.moved(ctx, []*table{old}) {
		return 0, nil
	}
	return 0, err
}
