package lake

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
)

// KindErasure is the kind of the catalog nodes that hold each Erasure.
const KindErasure = "erasure"

// Erasure is the record of one erasure: all that is needed to finish it, and to keep the person out for good.
type Erasure struct {
	contract.Certificate
	Tombstones erasure.Tombstones `json:"tombstones"`
	// People has those entries of a list that the lake knew.
	People []ErasureEntry `json:"people,omitempty"`
	// Contested lists the domains in which the person had a value that may be somebody else's too.
	Contested []string `json:"contested,omitempty"`
	// KeyColumns are the ids of the source columns that were the subject's key at the time.
	KeyColumns []string `json:"key_columns,omitempty"`
	// Proven is set if each tombstone is of a value known to be the person's alone. Format version 1 lacks that check.
	Proven bool `json:"proven,omitempty"`
	// Doubtful lists the domains whose tombstones are not in force. FindDoubtful sets it.
	Doubtful []string `json:"-"`
}

// ErasureEntry is one person of a list.
type ErasureEntry struct {
	Number int `json:"number"`
	// Digest is the one that a request for this person alone would have.
	Digest string `json:"digest"`
	// Tombstones are those of the erasure's that the entry gives directly, such as that of the person's key.
	Tombstones erasure.Tombstones `json:"tombstones"`
}

// EntryDigests returns a digest for each person who was erased.
func (e Erasure) EntryDigests() []string {
	if e.Entries == 0 {
		return []string{e.Digest}
	}
	var digests []string
	for _, person := range e.People {
		digests = append(digests, person.Digest)
	}
	return digests
}

// Put has a change store the erasure.
func (e Erasure) Put(change *catalog.Change) {
	change.PutJSON(catalog.Key{Kind: KindErasure, ID: e.ID}, e)
}

// InForce returns the erasure's tombstones without the doubtful ones.
func (e Erasure) InForce() erasure.Tombstones {
	inForce := maps.Clone(e.Tombstones)
	for _, domain := range e.Doubtful {
		delete(inForce, domain)
	}
	return inForce
}

// Erasures returns all erasures, the oldest first.
func (l *Lake) Erasures(ctx context.Context) ([]Erasure, error) {
	all, err := catalog.ReadAll[Erasure](ctx, l.Catalog, catalog.Range{Kind: KindErasure})
	if err != nil {
		return nil, err
	}
	if err := l.FindDoubtful(ctx, all); err != nil {
		return nil, err
	}
	return all, nil
}

// erasureCache spares each step and query the reading of all erasures.
type erasureCache struct {
	lock sync.Mutex
	// erasures is replaced, never changed in place.
	erasures []Erasure
	// changes is how many erasures and liftings there had been when they were read.
	changes int
}

// CachedErasures returns all erasures as of some directives, or later. They lack their lists of tables, people and
// unreached places, which may be long, and they must not be changed.
func (l *Lake) CachedErasures(ctx context.Context, d Directives) ([]Erasure, error) {
	cache := &l.erasures
	cache.lock.Lock()
	defer cache.lock.Unlock()
	changes := d.Erasures + d.Liftings
	if cache.changes >= changes {
		return cache.erasures, nil
	}
	all, err := l.Erasures(ctx)
	if err != nil {
		return nil, err
	}
	for i := range all {
		all[i].Tables = nil
		all[i].Unreached = nil
		all[i].People = nil
	}
	cache.erasures = all
	cache.changes = changes
	return all, nil
}

// FindDoubtful sets the erasures' Doubtful. Format version 1 also laid tombstones for values that arise without a key,
// such as the category of a product that the person had bought. Those match other people's rows.
func (l *Lake) FindDoubtful(ctx context.Context, erasures []Erasure) error {
	origins := map[string]catalog.Relation{}
	for i, e := range erasures {
		if e.Proven {
			continue
		}
		for _, domain := range slices.Sorted(maps.Keys(e.Tombstones)) {
			name, column := catalog.SplitColumnID(erasure.ValueOrigin(domain))
			if name == "" {
				continue
			}
			if _, known := origins[name]; !known {
				t, err := l.Table(ctx, name)
				if err != nil {
					return err
				}
				origins[name] = t.Relation
			}
			if LacksKey(origins[name], column) {
				erasures[i].Doubtful = append(erasures[i].Doubtful, domain)
			}
		}
	}
	return nil
}

// LacksKey reports whether a relation has a column, but no key that says whose its values are.
func LacksKey(r catalog.Relation, column string) bool {
	c, found := r.Column(column)
	return found && !erasure.Keyed(r, c.Person)
}
