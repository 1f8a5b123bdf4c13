package lake

import (
	"context"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
)

// sourcePrefix cannot clash with a table's name, since no zone may be called "source".
const sourcePrefix = "source."

// IngestPrefix starts the name of the source that stands for files which were ingested by hand.
const IngestPrefix = "file:"

// SourceID returns the name that a source has in the catalog.
func SourceID(name string) string {
	return sourcePrefix + strings.ToLower(name)
}

// IsSource reports whether a dataset's name is that of a source.
func IsSource(dataset string) bool {
	return strings.HasPrefix(dataset, sourcePrefix)
}

// Sources returns the columns and labels of every source that has been loaded, by its id.
func (l *Lake) Sources(ctx context.Context) (map[string]catalog.Relation, error) {
	all, err := catalog.ReadAll[catalog.Dataset](ctx, l.Catalog,
		catalog.Range{Kind: catalog.KindDataset, Prefix: sourcePrefix})
	if err != nil {
		return nil, err
	}
	sources := map[string]catalog.Relation{}
	for _, d := range all {
		sources[d.Name] = d.Relation
	}
	return sources, nil
}

// FirstLoad has the columns that a source had when it was first loaded. A class for "*" covers only those.
type FirstLoad struct {
	Columns []string `json:"columns"`

	key      catalog.Key
	revision int64
}

// FirstLoad returns the record of a source's first load. If there has been none, it has the given columns.
func (l *Lake) FirstLoad(ctx context.Context, source string, columns []string) (FirstLoad, error) {
	key := catalog.Key{Kind: "first_load", ID: SourceID(source)}
	first, revision, err := catalog.Read[FirstLoad](ctx, l.Catalog, key)
	first.key = key
	first.revision = revision
	if revision == 0 {
		first.Columns = columns
	}
	return first, err
}

// Put has the change that commits a load store the record if it is new, and otherwise require it.
func (f FirstLoad) Put(change *catalog.Change) {
	change.Expect(f.key, f.revision)
	if f.revision == 0 {
		change.PutJSON(f.key, f)
	}
}

// SourcePosition is how far a database or a folder of blobs has been read. It is encrypted for a protected source.
type SourcePosition struct {
	JSON      []byte `json:"json"`
	Encrypted bool   `json:"encrypted"`
}

// PositionKey names the SourcePosition that has the id in Fetched.Position.
func PositionKey(id string) catalog.Key {
	return catalog.Key{Kind: "source_position", ID: id}
}

// Buffer returns the buffer in which a source's messages from HTTP wait until they are loaded.
func (l *Lake) Buffer(source string) stream.Buffer {
	return stream.Buffer{
		Store:   l.Catalog,
		Source:  strings.ToLower(source),
		Encrypt: l.Keys.Encrypt,
		Decrypt: l.Keys.Decrypt,
	}
}

// WriteBuffer calls write, which appends to a buffer, until it has no conflict. The writers of one process take turns.
func (l *Lake) WriteBuffer(write func() error) error {
	l.buffering.Lock()
	defer l.buffering.Unlock()
	return RetryOnConflict(write)
}
