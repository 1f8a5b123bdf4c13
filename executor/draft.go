package executor

import (
	"context"
	"path"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// startsAfresh reports whether the new files cannot stand beside the old ones, which are of another area or closed.
func (p *plan) startsAfresh() bool {
	old := p.previous
	return old.exists() && (old.Area != p.Area || old.Sealed != p.sealed || len(old.Closed) > 0 && !p.appends())
}

// versionsKept is 0 for all of them.
func (s *staged) versionsKept() int {
	switch {
	case s.table.Anonymized || s.plan.previous.Anonymized:
		return 1 // two versions would show who was added
	case s.table.memory.StreamOf != "":
		return keptStreamVersions
	case s.plan.zone.Historized:
		return 0
	default:
		return 2 // the one before is for readers that are still at it
	}
}

func (p *Project) beginDraft(ctx context.Context, s *staged) error {
	next := s.plan
	store, err := p.storageFor(ctx, next.sealed)
	if err != nil {
		return err
	}
	o := tables.Options{
		Dir: tableDir(next.Area, next.To), Columns: next.output.Columns,
		Append: next.appends() && !next.rewritesFiles(), PartitionBy: s.table.PartitionBy,
		Keep: s.versionsKept(), Statistics: next.Area == catalog.Open, First: s.table.Version, Last: s.table.Version,
		Compaction: next.compacts,
	}
	if !next.startsAfresh() {
		o.Base = next.previous.MetadataLocation
	}
	s.draft, err = tables.Begin(ctx, store, o)
	return err
}

func (p *Project) finishDraft(ctx context.Context, s *staged, files []tables.DataFile) error {
	version, err := s.draft.Finish(ctx, files)
	if err != nil {
		return err
	}
	t, old := s.table, s.plan.previous
	t.Rows, t.MetadataLocation, t.SnapshotID, t.memory.Obsolete = version.Rows, version.MetadataLocation, version.SnapshotID, version.Obsolete
	if kept := int64(s.versionsKept()); kept > 0 {
		t.memory.Oldest = max(t.memory.Oldest, t.Version-kept+1)
	}
	// Sealed history may stay behind. Whatever was readable in clear goes, since the move says that it should not have been.
	if s.plan.startsAfresh() && (!old.Sealed || s.versionsKept() > 0) {
		t.memory.Oldest = t.Version
		t.memory.Obsolete, err = p.filesLeftBehind(ctx, s)
	}
	return err
}

// filesLeftBehind goes by the old folder, so that it also finds what a killed run staged there.
func (p *Project) filesLeftBehind(ctx context.Context, s *staged) ([]string, error) {
	entries, err := p.lake.List(ctx, p.lake.Root()+"/"+tableDir(s.plan.previous.Area, s.table.Name))
	var files []string
	for _, entry := range entries {
		if !s.draft.Wrote(entry.Location) {
			files = append(files, entry.Location)
		}
	}
	return files, err
}

func tableDir(area catalog.Area, table string) string {
	return path.Join(string(area), strings.Replace(table, ".", "/", 1))
}
