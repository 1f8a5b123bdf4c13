package maintain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/contract"
)

// measureHistories says what the old versions of each table cost, the most costly first. It leaves out the tables that
// maintenance has failed in.
func (j *job) measureHistories(ctx context.Context, done []contract.MaintainedTable) ([]contract.TableHistory, error) {
	entries, err := j.lake.Files.List(ctx, j.lake.Files.Root())
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, entry := range entries {
		sizes[entry.Location] = entry.Size
	}
	histories := []contract.TableHistory{}
	err = j.lake.EachTable(ctx, func(t *lake.Table) error {
		hasFailed := func(m contract.MaintainedTable) bool { return m.Table == t.Name && m.Error != "" }
		if t.MetadataLocation == "" || slices.ContainsFunc(done, hasFailed) {
			return nil
		}
		history, err := j.measureHistory(ctx, t.Name, sizes)
		histories = append(histories, history)
		return err
	})
	slices.SortStableFunc(
		histories,
		func(a, b contract.TableHistory) int { return cmp.Compare(b.OldBytes, a.OldBytes) },
	)
	return histories, err
}

func (j *job) measureHistory(
	ctx context.Context, name string, sizes map[string]int64,
) (history contract.TableHistory, err error) {
	err = j.lake.Retry(ctx, func() ([]*lake.Table, error) {
		history = contract.TableHistory{Table: name}
		r, err := j.lake.NewRewrite(ctx, name)
		if err != nil || len(r.Versions) == 0 {
			return nil, err
		}
		read := []*lake.Table{r.Previous}
		all, err := j.lake.FilesOf(ctx, r.Versions)
		if err != nil {
			return read, err
		}
		current, err := j.lake.OwnFiles(ctx, r.Previous.Dataset)
		if err != nil {
			return read, err
		}
		for location := range all {
			if current[location] {
				history.CurrentBytes += sizes[location]
			} else {
				history.OldBytes += sizes[location]
			}
		}
		history.Versions = len(r.Versions)
		history.Oldest = r.Versions[0].Updated
		if history.Bound = j.boundOf(r.Previous); history.Bound == "" {
			history.Fix = fmt.Sprintf("add `%s: {history: 30d}` under `tables` in sluice.yaml", name)
		}
		return read, nil
	})
	return history, err
}

// boundOf says what keeps a table's history from growing for ever, or "" if nothing does.
func (j *job) boundOf(t *lake.Table) string {
	zone, _ := j.definition.Zone(t.Zone)
	kept := lake.VersionOptions{Previous: t, Next: t, Historized: zone.Historized}.VersionsKept()
	history := j.historyOf(t.Name)
	const day = 24 * time.Hour
	switch {
	case kept == 1:
		return "1 version"
	case kept > 1:
		return fmt.Sprint(kept, " versions")
	case history == 0:
		return ""
	case history%day == 0:
		return fmt.Sprintf("%dd", history/day)
	default:
		return history.String()
	}
}
