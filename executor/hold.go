package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// While a backup runs, writers list their obsolete files in the catalog instead of removing them. A writer looks for
// a hold after its commit, and a backup reads the catalog after it has placed one, so no file that it needs is removed.
const (
	kindHold   = "backup_hold"
	kindSpared = "spared_files"
)

type sparedFiles struct {
	Files []string `json:"files"`
}

// holdFiles keeps obsolete files until release is called or, if this process ends, until its pulse is missed.
func (p *Project) holdFiles(ctx context.Context) (release func(), err error) {
	key := catalog.Key{Kind: kindHold, ID: rand.Text()}
	beat := func(ctx context.Context) error {
		var change catalog.Change
		change.PutJSON(key, pulse{time.Now()})
		return p.store.Commit(ctx, change)
	}
	if err := beat(ctx); err != nil {
		return nil, err
	}
	stop := start(ctx, func(ctx context.Context) {
		for sleep(ctx, pulseInterval) {
			_ = beat(ctx) // if the hold runs out and a file goes, the backup starts over
		}
	})
	return func() {
		stop()
		// What fails here, `sluice maintain` makes up for.
		ctx := context.WithoutCancel(ctx)
		_ = p.store.Commit(ctx, catalog.Change{Delete: []catalog.Key{key}})
		_, _ = p.removeSpared(ctx)
	}, nil
}

// backupHolds returns a hold that is in force, or a node of revision 0, and those that have run out.
func (p *Project) backupHolds(ctx context.Context) (live catalog.Node, dead []catalog.Key, err error) {
	nodes, err := p.store.List(ctx, catalog.Range{Kind: kindHold})
	for _, n := range nodes {
		if last, _ := catalog.Decode[pulse](n); time.Since(last.Time) > 4*pulseInterval {
			dead = append(dead, n.Key)
		} else {
			live = n
		}
	}
	return live, dead, err
}

// spare reports whether obsolete files must stay for now, and then leaves them to whoever ends the hold.
func (p *Project) spare(ctx context.Context, files []string) bool {
	for {
		hold, _, err := p.backupHolds(ctx)
		if err != nil || hold.Revision == 0 {
			return err != nil
		}
		var change catalog.Change
		change.Expect(hold.Key, hold.Revision)
		change.PutJSON(catalog.Key{Kind: kindSpared, ID: digest(files)}, sparedFiles{files})
		if err := p.store.Commit(ctx, change); !errors.Is(err, catalog.ErrConflict) {
			return true
		}
	}
}

// removeSpared removes the files that were kept for backups, unless one is still running.
func (p *Project) removeSpared(ctx context.Context) (held bool, err error) {
	// Listed first: what is spared later, a backup that has just begun may need.
	lists, err := p.store.List(ctx, catalog.Range{Kind: kindSpared})
	if err != nil {
		return false, err
	}
	hold, done, err := p.backupHolds(ctx)
	if err != nil || hold.Revision > 0 || len(done)+len(lists) == 0 {
		return hold.Revision > 0, err
	}
	for _, n := range lists {
		spared, err := catalog.Decode[sparedFiles](n)
		for i := 0; i < len(spared.Files) && err == nil; i++ {
			err = p.lake.Remove(ctx, spared.Files[i])
		}
		if done = append(done, n.Key); err != nil {
			return false, err
		}
	}
	return false, p.store.Commit(ctx, catalog.Change{Delete: done})
}
