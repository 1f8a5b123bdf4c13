package storetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

func revisions(f fixture) {
	f.wantNode("a", 0, "")
	first := node("a", `{"n":1}`)
	first.Revision = 99
	f.commit(catalog.Change{Put: []catalog.Node{first}})
	f.wantNode("a", 1, `{"n":1}`)
	f.commit(catalog.Change{Put: []catalog.Node{first}})
	f.wantNode("a", 2, `{"n":1}`)

	keys := []catalog.Key{key("missing"), key("a"), {Kind: "other", ID: "a"}, key("a")}
	got, err := f.store.Get(f.Context(), keys...)
	f.must(err)
	for i, revision := range []int64{0, 2, 0, 2} {
		if got[i].Key != keys[i] || got[i].Revision != revision {
			f.Errorf("node %d = %+v, want %v at revision %d", i, got[i], keys[i], revision)
		}
	}

	f.commit(catalog.Change{Delete: []catalog.Key{key("a"), key("missing")}})
	f.wantNode("a", 0, "")
}

func bodies(f fixture) {
	for i, body := range []string{
		"{ \"z\": 1.10,\n\t\"a\": 12345678901234567890123 }",
		`{"text": "\u0000 \ud83d\ude00 😀 <&> '"}`,
		"{\"text\": \"not UTF-8: \xff\"}",
		`{"id": 1, "_key": 2, "_revision": 3, "_body": 4, "mixed": [1, "a"], "huge": 1e999, "": null}`,
		`{"large": "` + strings.Repeat("x", 1<<20) + `"}`,
	} {
		f.commit(catalog.Change{Put: []catalog.Node{node("a", body)}})
		f.wantNode("a", int64(i+1), body)
	}
}

var awkwardIDs = []string{
	"a", "A", "a ", " a", "a%", "a_", "ab", "a*", "a\\", "a'\"`", "a\n", "a\x00", "a\x00b", "1", "01", "1.0", "$id",
	"\u00e9", "e\u0301", "\uffff", "\U0001F600", "\U0010FFFF", "a\U0010FFFF", "a\U0010FFFFz",
	strings.Repeat("long", 1650), "\ud7ff", "\ue000",
}

func oddIDs(f fixture) {
	for i, id := range awkwardIDs {
		body := fmt.Sprintf(`{"n":%d}`, i)
		f.commit(catalog.Change{Put: []catalog.Node{node(id, body)}, Link: owned(id, edge(id, id))})
	}
	for i, id := range awkwardIDs {
		f.wantNode(id, 1, fmt.Sprintf(`{"n":%d}`, i))
		f.wantEdges(from(id), id+">"+id)
	}
}

// paging compares every range with the same selection made in memory.
func paging(f fixture) {
	f.commit(catalog.Change{
		Put: append(nodes(awkwardIDs...),
			catalog.Node{Key: catalog.Key{Kind: "table_x", ID: "a"}, Body: []byte("{}")}),
	})
	for _, prefix := range []string{"", "a", "a%", "a_", "a\x00", "a\U0010FFFF", "\ud7ff", "\uffff", "none"} {
		for _, descending := range []bool{false, true} {
			want := slices.DeleteFunc(slices.Sorted(slices.Values(awkwardIDs)),
				func(id string) bool { return !strings.HasPrefix(id, prefix) })
			if descending {
				slices.Reverse(want)
			}
			r := catalog.Range{Kind: table, Prefix: prefix, Descending: descending}
			f.wantEqual(fmt.Sprintf("List(%+v)", r), f.list(r), want)
			for _, r.After = range []string{"0", "a", "aa", "zz"} {
				rest := slices.DeleteFunc(slices.Clone(want),
					func(id string) bool { return id == r.After || id < r.After != descending })
				f.wantEqual(fmt.Sprintf("List(%+v)", r), f.list(r), rest)
			}
			for _, r.Limit = range []int{1, 4} {
				r.After = ""
				for page := range slices.Chunk(want, r.Limit) {
					f.wantEqual(fmt.Sprintf("List(%+v)", r), f.list(r), page)
					r.After = page[len(page)-1]
				}
				f.wantEqual("the page after the last", f.list(r), nil)
			}
		}
	}
}
