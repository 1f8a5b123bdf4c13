package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

const (
	commitSuffix     = ".json"
	checkpointSuffix = ".checkpoint.parquet"
	// Regular checkpoints, and a log of bounded length, keep the cost of a commit from growing with the table's
	// history.
	checkpointCommits = 10
	keptCommits       = 100
)

// log is the state of a table that results from replaying its Delta log.
type log struct {
	store       storage.Store
	folder      string
	names       []string // of the files in the folder
	last        int64    // the version of the newest commit, or -1 if there is none
	checkpoints []int64  // the versions that have a checkpoint

	info     commitInfo
	protocol *protocol
	metadata *metadata
	files    map[string]*add
}

func (l *log) location(version int64, suffix string) string {
	return fmt.Sprintf("%s/%020d%s", l.folder, version, suffix)
}

func parseName(name string) (version int64, suffix string, ok bool) {
	number, suffix, _ := strings.Cut(name, ".")
	version, err := strconv.ParseInt(number, 10, 64)
	return version, "." + suffix, err == nil
}

func readLog(ctx context.Context, store storage.Store, folder string) (*log, error) {
	entries, err := store.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	l := &log{store: store, folder: folder, last: -1, files: map[string]*add{}}
	for _, entry := range entries {
		l.names = append(l.names, path.Base(entry.Location))
		switch version, suffix, ok := parseName(path.Base(entry.Location)); {
		case ok && suffix == commitSuffix:
			l.last = version
		case ok && suffix == checkpointSuffix:
			l.checkpoints = append(l.checkpoints, version)
		}
	}
	var from int64
	if len(l.checkpoints) > 0 {
		from = slices.Max(l.checkpoints)
		l.last = max(l.last, from)
		if err := l.replay(ctx, l.location(from, checkpointSuffix)); err != nil {
			return nil, err
		}
	}
	// The checkpoint's own commit is replayed too. It changes no file, but only commits have the stamp.
	for version := from; version <= l.last; version++ {
		if err := l.replay(ctx, l.location(version, commitSuffix)); err != nil {
			return nil, err
		}
	}
	if l.last >= 0 && (l.protocol == nil || l.metadata == nil) {
		return nil, l.damaged(folder, errors.New("it has no protocol or no schema"))
	}
	return l, nil
}

func (l *log) damaged(location string, cause error) error {
	return fmt.Errorf(
		"%s is missing or damaged (%w); delete the folder %s, and `sluice maintain` writes it anew",
		location,
		cause,
		Folder,
	)
}

func (l *log) replay(ctx context.Context, location string) error {
	content, err := storage.ReadFile(ctx, l.store, location)
	if errors.Is(err, fs.ErrNotExist) {
		return l.damaged(location, err)
	}
	if err != nil {
		return err
	}
	actions, err := decodeActions(location, content)
	if err != nil {
		return l.damaged(location, err)
	}
	l.apply(actions)
	return nil
}

// decodeActions decodes a checkpoint or a commit, depending on the file's name.
func decodeActions(location string, content []byte) ([]action, error) {
	if strings.HasSuffix(location, checkpointSuffix) {
		return parquet.Read[action](bytes.NewReader(content), int64(len(content)))
	}
	var actions []action
	lines := json.NewDecoder(bytes.NewReader(content))
	for lines.More() {
		var next action
		if err := lines.Decode(&next); err != nil {
			return nil, err
		}
		actions = append(actions, next)
	}
	return actions, nil
}

func (l *log) apply(actions []action) {
	for _, a := range actions {
		switch {
		case a.CommitInfo != nil:
			l.info = *a.CommitInfo
		case a.Protocol != nil:
			l.protocol = a.Protocol
		case a.Metadata != nil:
			l.metadata = a.Metadata
		case a.Add != nil:
			l.files[a.Add.Path] = a.Add
		case a.Remove != nil:
			delete(l.files, a.Remove.Path)
		}
	}
}

// commit writes the next version of the log, and a checkpoint if one is due. It fails with fs.ErrExist if another
// process has written that version.
func (l *log) commit(ctx context.Context, actions []action) error {
	var content bytes.Buffer
	for _, a := range actions {
		if err := json.NewEncoder(&content).Encode(a); err != nil {
			return err
		}
	}
	if err := l.store.Claim(ctx, l.location(l.last+1, commitSuffix), content.Bytes()); err != nil {
		return err
	}
	l.last++
	l.apply(actions)
	if l.last-slices.Max(append(l.checkpoints, 0)) < checkpointCommits {
		return nil
	}
	if err := l.checkpoint(ctx); err != nil {
		return err
	}
	return l.trim(ctx)
}

func (l *log) checkpoint(ctx context.Context) error {
	rows := []action{{Protocol: l.protocol}, {Metadata: l.metadata}}
	for _, name := range slices.Sorted(maps.Keys(l.files)) {
		rows = append(rows, action{Add: l.files[name]})
	}
	var content bytes.Buffer
	plainStrings := parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain)
	if err := parquet.Write(&content, rows, parquet.DataPageVersion(1), plainStrings); err != nil {
		return err
	}
	return l.store.Claim(ctx, l.location(l.last, checkpointSuffix), content.Bytes())
}

// trim removes, oldest first, the log files before the newest checkpoint that is at least keptCommits old.
func (l *log) trim(ctx context.Context) error {
	var start int64
	for _, version := range l.checkpoints {
		if version <= l.last-keptCommits {
			start = version
		}
	}
	for _, name := range l.names {
		if version, _, ok := parseName(name); ok && version < start {
			if err := l.store.Remove(ctx, l.folder+"/"+name); err != nil {
				return err
			}
		}
	}
	return nil
}
