package maintain

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/policy"
)

// It takes at least minSmallFiles files under smallFileBytes to make merging them worthwhile.
const (
	smallFileBytes = 32 << 20
	minSmallFiles  = 4
)

// AbandonedAfter is for how many versions a table's files stay apart for a stream whose step is gone, in case the step
// comes back. It is a variable for the sake of tests.
var AbandonedAfter int64 = 1000

// ageRule says which files may be merged, by how many versions each spans.
type ageRule int

const (
	anyAge ageRule = iota
	// similarAge merges only files that span about as many versions. So a row is rewritten few times, however often a
	// stream's table is compacted.
	similarAge
)

// compact merges small files into a new version with the same rows, and returns how many files it has merged.
// If a writer gets in first, it gives way.
func (j *job) compact(ctx context.Context, name string, rule ageRule) (int, error) {
	r, err := j.lake.NewRewrite(ctx, name)
	if err != nil {
		return 0, err
	}
	table := r.Previous
	whole, err := j.lake.EngineInput(ctx, table.Dataset)
	if err != nil || len(whole.Files) < minSmallFiles {
		return 0, err
	}
	groups, err := j.groupFiles(ctx, table, whole, rule)
	if err != nil {
		return 0, err
	}
	batches := smallFileBatches(whole.Files, groups)
	if len(batches) == 0 {
		return 0, nil
	}
	if err := j.mergeBatches(ctx, r, batches, whole.Files); err != nil {
		if j.lake.Changed(ctx, table) {
			return 0, nil
		}
		return 0, err
	}
	return len(slices.Concat(batches...)), nil
}

func (j *job) mergeBatches(
	ctx context.Context,
	r *lake.Rewrite,
	batches [][]tables.DataFile,
	all []tables.DataFile,
) error {
	for _, files := range batches {
		part := lake.Part{Dataset: r.Previous.Dataset, Files: files}
		selectSQL := part.From()
		if part.Anonymized {
			selectSQL += " ORDER BY random()" // or the order would show which rows came together
		}
		err := j.lake.ReadPart(ctx, part, engine.Options{}, func(session *engine.Session) error {
			return r.ReplaceFiles(ctx, session, part, selectSQL)
		})
		if err != nil {
			r.Discard(ctx)
			return err
		}
	}
	return r.CommitCompaction(ctx, j.gate, j.who, all)
}

// FileGroups lets a merge, which writes small files as one, keep apart the files that compaction keeps apart.
func (m *Maintainer) FileGroups(ctx context.Context, t *lake.Table, whole engine.Input) (map[string]string, error) {
	return m.newJob(nil, policy.Principal{}).groupFiles(ctx, t, whole, anyAge)
}

// groupFiles maps the location of each file to a group. Only files of the same group may be merged.
func (j *job) groupFiles(
	ctx context.Context,
	table *lake.Table,
	whole engine.Input,
	rule ageRule,
) (map[string]string, error) {
	groups, err := tables.Partitions(ctx, whole.Store, table.MetadataLocation, whole.Files, table.PartitionBy)
	if err != nil {
		return nil, err
	}
	streamed, err := j.streamedUpTo(ctx, table)
	if err != nil {
		return nil, err
	}
	retention := j.definition.Retention(table.Name)
	expiresByFile := retention.Keep > 0 && retention.Column == ""
	for _, f := range whole.Files {
		first, last := f.Versions()
		// A stream tells new rows by their files, so the files that one has yet to read stay apart.
		isUnread := last > streamed
		isRecent := rule == similarAge && last > table.Version-minSmallFiles
		if isUnread || isRecent {
			groups[f.Location] = f.Location
			continue
		}
		if expiresByFile {
			groups[f.Location] += f.Written().UTC().Format(time.DateOnly)
		}
		if rule == similarAge {
			// Each tier spans eight times as many versions as the one below.
			groups[f.Location] += fmt.Sprint(" tier ", bits.Len(uint(last-first))/3)
		}
	}
	return groups, nil
}

// smallFileBatches returns the stretches of small files within one group that are worth merging.
func smallFileBatches(files []tables.DataFile, groups map[string]string) [][]tables.DataFile {
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b tables.DataFile) int {
		return cmp.Compare(groups[a.Location], groups[b.Location])
	})
	var batches [][]tables.DataFile
	for len(files) > 0 {
		group := groups[files[0].Location]
		var size int64
		count := 0
		for _, f := range files {
			if f.Size >= smallFileBytes || size >= lake.MaxPartBytes || groups[f.Location] != group {
				break
			}
			size += f.Size
			count++
		}
		if count >= minSmallFiles {
			batches = append(batches, files[:count])
		}
		files = files[max(count, 1):]
	}
	return batches
}

// streamedUpTo returns the last version of a table that all its streaming readers have taken, a lagoon's lake included.
func (j *job) streamedUpTo(ctx context.Context, table *lake.Table) (int64, error) {
	upTo, isForwarded, err := j.maintainer.ForwardedUpTo(ctx, table.Name)
	if err != nil {
		return 0, err
	}
	if !isForwarded {
		upTo = table.Version
	}
	edges, err := j.lake.Feeds(ctx, table.Name)
	if err != nil {
		return 0, err
	}
	var names []string
	for _, e := range edges {
		names = append(names, e.To.ID)
	}
	readers, err := j.lake.Tables(ctx, names...)
	if err != nil {
		return 0, err
	}
	for _, reader := range readers {
		for _, writer := range reader.Memory.Writers() {
			position, isStreamed := writer.PositionIn(table.Name)
			if !isStreamed {
				continue
			}
			if table.Version-position <= AbandonedAfter || j.hasStep(ctx, reader) {
				upTo = min(upTo, position)
			}
		}
	}
	return upTo, nil
}

// hasStep reports whether a step still writes a table. In doubt, one does.
func (j *job) hasStep(ctx context.Context, t *lake.Table) bool {
	project, err := j.maintainer.WithStoredPipeline(ctx, t.Pipeline)
	if err != nil {
		return true
	}
	return slices.ContainsFunc(project.Steps(), func(s *definition.Step) bool { return s.To == t.Name })
}
