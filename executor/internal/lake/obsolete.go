package lake

import (
	"context"
	"crypto/rand"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/background"
)

// While a backup runs, it has a hold on the lake's files, and writers list their obsolete files in the catalog in
// place of removing them. A writer looks for a hold after its commit, and a backup reads the catalog after it has
// placed its hold, so no file that the backup needs is removed.
const (
	KindHold        = "backup_hold"
	KindSparedFiles = "spared_files"
)

type sparedFiles struct {
	Files []string `json:"files"`
}

// CleanUp follows the commit of a version. It brings the table's Delta log up to date, and then deletes the files that
// the version has made obsolete. What it cannot do, the next run does.
func (l *Lake) CleanUp(ctx context.Context, declared *definition.Project, t *Table) {
	ctx = context.WithoutCancel(ctx)
	// The Delta log goes first, so that it names no file that is gone. A run tries again at its end, and reports.
	_ = l.DeltaLogs(declared).Sync(ctx, t.Name)
	if len(t.Memory.Obsolete) == 0 {
		return
	}
	spared, err := l.spareForBackup(ctx, t.Memory.Obsolete)
	if err != nil || spared {
		return
	}
	for _, location := range t.Memory.Obsolete {
		_ = l.Files.Remove(ctx, location)
	}
}

// HoldFiles keeps obsolete files from being removed until end is called, or until this process misses its heartbeat.
func (l *Lake) HoldFiles(ctx context.Context) (end func(), err error) {
	key := catalog.Key{Kind: KindHold, ID: rand.Text()}
	if err := l.Beat(ctx, key); err != nil {
		return nil, err
	}
	stop := background.Start(ctx, func(ctx context.Context) {
		for background.Sleep(ctx, HeartbeatInterval) {
			_ = l.Beat(ctx, key) // if the hold runs out and a file is removed, the backup starts over
		}
	})
	return func() {
		stop()
		// `sluice maintain` makes up for whatever fails here.
		ctx := context.WithoutCancel(ctx)
		_ = l.Catalog.Commit(ctx, catalog.Change{Delete: []catalog.Key{key}})
		_, _ = l.RemoveSpared(ctx)
	}, nil
}

// holds returns one hold that is in force, or nil, and the keys of the holds that have run out.
func (l *Lake) holds(ctx context.Context) (live *catalog.Node, expired []catalog.Key, err error) {
	nodes, err := l.Catalog.List(ctx, catalog.Range{Kind: KindHold})
	if err != nil {
		return nil, nil, err
	}
	for _, n := range nodes {
		last, _ := catalog.Decode[Heartbeat](n) // a damaged hold counts as expired
		if last.Missed() {
			expired = append(expired, n.Key)
		} else {
			live = &n
		}
	}
	return live, expired, nil
}

// spareForBackup reports whether a backup has a hold. If so, it lists the files for whoever ends the hold.
func (l *Lake) spareForBackup(ctx context.Context, files []string) (spared bool, err error) {
	err = RetryOnConflict(func() error {
		hold, _, err := l.holds(ctx)
		spared = hold != nil
		if err != nil || !spared {
			return err
		}
		var change catalog.Change
		change.Expect(hold.Key, hold.Revision)
		change.PutJSON(catalog.Key{Kind: KindSparedFiles, ID: Digest(files)}, sparedFiles{Files: files})
		return l.Catalog.Commit(ctx, change)
	})
	return spared, err
}

// RemoveSpared removes the files that were kept for backups. If a backup is still running, it only reports that.
func (l *Lake) RemoveSpared(ctx context.Context) (held bool, err error) {
	// The lists are read before the holds: a backup that has only just begun may need what is spared later.
	lists, err := l.Catalog.List(ctx, catalog.Range{Kind: KindSparedFiles})
	if err != nil {
		return false, err
	}
	hold, finished, err := l.holds(ctx)
	if err != nil || hold != nil {
		return hold != nil, err
	}
	for _, n := range lists {
		spared, err := catalog.Decode[sparedFiles](n)
		if err != nil {
			return false, err
		}
		for _, location := range spared.Files {
			if err := l.Files.Remove(ctx, location); err != nil {
				return false, err
			}
		}
		finished = append(finished, n.Key)
	}
	if len(finished) == 0 {
		return false, nil
	}
	return false, l.Catalog.Commit(ctx, catalog.Change{Delete: finished})
}
