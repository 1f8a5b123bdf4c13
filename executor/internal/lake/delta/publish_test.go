package delta

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

func TestRacingWritersKeepOneShortLog(t *testing.T) {
	store, writers, each := storage.Memory(), 3, 80
	var version atomic.Int64
	current := func() (*Version, error) { //nolint:unparam // Publish takes it so
		v := &Version{
			Dataset: catalog.Dataset{
				Relation: catalog.Relation{Columns: []catalog.Column{{Name: "n", Type: "INTEGER"}}},
				Version:  version.Load(),
			},
		}
		v.Files = []tables.DataFile{{Location: "kept"}, {Location: fmt.Sprint(v.Version)}}
		return v, nil
	}
	write := func() {
		for range each {
			version.Add(1)
			if err := Publish(t.Context(), store, "/t", current); err != nil {
				t.Error(err)
			}
		}
	}
	var racing sync.WaitGroup
	for range writers {
		racing.Go(write)
	}
	racing.Wait()
	wantLatest := func() *log {
		l, err := readLog(t.Context(), store, "/t/"+Folder)
		if err != nil || len(l.files) != 2 || l.files["data/kept"] == nil ||
			l.files[fmt.Sprint("data/", version.Load())] == nil {
			t.Fatalf("the log has %+v: %v", l, err)
		}
		return l
	}
	wantLatest()
	write()
	write()
	if l := wantLatest(); len(l.names) > keptCommits+3*checkpointCommits {
		t.Errorf("the log has %d files after %d commits", len(l.names), l.last)
	}
}
