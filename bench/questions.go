package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/lineage"
)

const hops = 5

// question is asked about one chain of tables. Its answer has the same size in a catalog of any size.
type question struct {
	name string
	size int
	// path gives the request to the server, and direct asks the store. Both are timed, because a request also syncs its
	// audit entry, which could hide a slow store.
	path   func(chain int) string
	count  func(answer) int
	direct func(ctx context.Context, store catalog.Store, chain int) (size int, err error)
}

var questions = []question{
	{
		name: "lookup", size: len(columnNames),
		path:  func(chain int) string { return "/datasets/" + tableName(chain, 0) },
		count: func(a answer) int { return len(a.Columns) },
		direct: func(ctx context.Context, store catalog.Store, chain int) (int, error) {
			d, _, err := catalog.Read[catalog.Dataset](ctx, store, catalog.DatasetKey(tableName(chain, 0)))
			return len(d.Columns), err
		},
	},
	searchQuestion("search, a rare word", "", ""),
	searchQuestion("search, and common ones", "orders ", catalog.Table),
	lineageQuestion("lineage of a table", ""),
	lineageQuestion("lineage of a column", "price"),
}

func searchQuestion(name, common, kind string) question {
	return question{
		name: name, size: chainLength,
		path: func(chain int) string {
			return "/search?" + url.Values{"q": {common + chainWord(chain)}, "kind": {cmp.Or(kind, "all")}}.Encode()
		},
		count: func(a answer) int { return len(a.Items) },
		direct: func(ctx context.Context, store catalog.Store, chain int) (int, error) {
			found, err := search.Find(
				ctx,
				store,
				search.Query{Text: common + chainWord(chain), Filter: search.Filter{"kind": kind}},
			)
			return len(found.Hits), err
		},
	}
}

func lineageQuestion(name, column string) question {
	return question{
		name: name, size: hops,
		path: func(chain int) string {
			return fmt.Sprintf("/lineage?name=%s&column=%s&direction=downstream&depth=%d",
				tableName(chain, 0), column, hops)
		},
		count: func(a answer) int { return len(a.Edges) },
		direct: func(ctx context.Context, store catalog.Store, chain int) (int, error) {
			start := catalog.DatasetKey(tableName(chain, 0))
			if column != "" {
				start = catalog.ColumnKey(start.ID, column)
			}
			g, err := lineage.Explore(ctx, store, start, lineage.Options{Direction: "downstream", Depth: hops})
			return len(g.Edges), err
		},
	}
}

func (q question) askServer(ctx context.Context, l *lake, chain int) error {
	a, err := l.call(ctx, q.path(chain), "")
	if err != nil {
		return err
	}
	return q.check(q.count(a))
}

func (q question) askStore(ctx context.Context, l *lake, chain int) error {
	size, err := q.direct(ctx, l.store, chain)
	if err != nil {
		return err
	}
	return q.check(size)
}

func (q question) check(size int) error {
	if size != q.size {
		return fmt.Errorf("%s: the answer has the size %d, not %d", q.name, size, q.size)
	}
	return nil
}
