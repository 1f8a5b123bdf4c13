// Package delta keeps a Delta Lake log over the data files of a table. The log has
// names, types, sizes and counts, and never a value, so an erasure leaves nothing in it.
package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// Folder is the name of the log's folder within the table's folder.
const Folder = "_delta_log"

// Version is a committed version of a table.
type Version struct {
	catalog.Dataset
	Files []tables.DataFile
	// Stamp changes whenever the rows may have changed.
	Stamp string
}

// Publish brings the log in a table's folder up to the version that current returns, with one commit however far the
// log is behind. It calls current after reading the log, so that racing processes never publish an older version after
// a newer one. If the table should no longer be published, current returns nil.
func Publish(ctx context.Context, store storage.Store, dir string, current func() (*Version, error)) error {
	for {
		l, err := readLog(ctx, store, dir+"/"+Folder)
		if err != nil {
			return err
		}
		v, err := current()
		if err != nil || v == nil {
			return err
		}
		actions, err := l.changesTo(v, time.Now().UnixMilli())
		if err != nil || len(actions) == 0 {
			return err
		}
		if err := l.commit(ctx, actions); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// changesTo returns the actions of the commit that brings the log to a version, or none if it is there already.
func (l *log) changesTo(v *Version, now int64) (actions []action, err error) {
	schema, err := Schema(v.Columns)
	if err != nil {
		return nil, err
	}
	if needed := protocolFor(schema); l.protocol == nil || needed.MinReaderVersion > l.protocol.MinReaderVersion {
		actions = append(actions, action{Protocol: needed})
	}
	none := map[string]string{}
	if l.metadata == nil || l.metadata.Schema != schema {
		m := &metadata{
			ID:               uuid.NewString(),
			Name:             v.Name,
			Format:           format{"parquet", none},
			Schema:           schema,
			PartitionColumns: []string{},
			Configuration:    none,
			Created:          now,
		}
		if l.metadata != nil {
			m.ID, m.Created = l.metadata.ID, l.metadata.Created
		}
		actions = append(actions, action{Metadata: m})
	}
	// dataChange is false for a compaction, so that readers that stream the table skip it.
	dataChange := v.Stamp != l.info.Stamp || v.Rows != l.rows()
	gone := maps.Clone(l.files)
	for _, f := range v.Files {
		name := "data/" + path.Base(f.Location)
		delete(gone, name)
		if l.files[name] == nil {
			stats, _ := json.Marshal(statistics{f.Rows}) // a number cannot fail
			actions = append(actions, action{Add: &add{
				Path:            name,
				PartitionValues: none,
				Size:            f.Size,
				Modified:        now,
				DataChange:      dataChange,
				Stats:           string(stats),
			}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		actions = append(actions, action{Remove: &remove{Path: name, Deleted: now, DataChange: dataChange}})
	}
	if len(actions) == 0 {
		return nil, nil
	}
	info := &commitInfo{Timestamp: now, Operation: "WRITE", Engine: "Sluice", Version: v.Version, Stamp: v.Stamp}
	if !dataChange {
		info.Operation = "OPTIMIZE"
	}
	return slices.Insert(actions, 0, action{CommitInfo: info}), nil
}

func (l *log) rows() (rows int64) {
	for _, f := range l.files {
		var counted statistics
		_ = json.Unmarshal([]byte(f.Stats), &counted) // without a count, the commit counts as a change
		rows += counted.Rows
	}
	return rows
}
