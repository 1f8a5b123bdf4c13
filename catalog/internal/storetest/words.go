package storetest

import (
	"fmt"

	"github.com/sluice-data/sluice/catalog"
)

func nodeWithWords(id string, words ...string) catalog.Node {
	n := node(id, "{}")
	n.Words = words
	return n
}

func words(f fixture) {
	other := nodeWithWords("a", "red")
	other.Kind = "other"
	f.commit(catalog.Change{Put: []catalog.Node{
		nodeWithWords("c", "red", "apple"),
		nodeWithWords("a", "red", "applet", "größe"),
		nodeWithWords("b", "green", "apple", "and", "顧客"),
		node("d", "{}"),
		other,
	}})
	want := func(r catalog.Range, ids ...string) {
		f.Helper()
		r.Kind = table
		f.wantEqual(fmt.Sprintf("List(%+v)", r), f.list(r), ids)
	}
	by := func(words ...string) catalog.Range { return catalog.Range{Words: words} }
	want(by("red"), "a", "c")
	want(by("red", "apple"), "c")
	want(by("red", "app*"), "a", "c")
	want(by("app"))
	want(by("grö*"), "a")
	want(by("顧客", "and"), "b")
	want(catalog.Range{Words: []string{"app*"}, After: "a", Limit: 1}, "b")
	want(catalog.Range{Words: []string{"app*"}, Descending: true, After: "c"}, "b", "a")
	want(catalog.Range{Words: []string{"app*"}, Prefix: "c"}, "c")

	got, err := f.store.Get(f.Context(), key("c"))
	f.must(err)
	f.wantEqual("the words", got[0].Words, []string{"red", "apple"})
	got, err = f.store.List(f.Context(), catalog.Range{Kind: table, Words: []string{"green"}, KeysOnly: true})
	f.must(err)
	if len(got) != 1 || got[0].Key != key("b") || len(got[0].Body)+len(got[0].Words) > 0 {
		f.Fatalf("a listing of keys gave %+v", got)
	}

	odd := []string{"\ud7ff", "\ue000", "\uffff", "\U0001F600", "\U0010DFFE", "\U0010DFFF", "\U0010FFFF"}
	for _, id := range odd {
		f.commit(catalog.Change{Put: []catalog.Node{nodeWithWords(id, "odd")}})
	}
	for i, id := range odd {
		want(catalog.Range{Words: []string{"odd"}, After: id}, odd[i+1:]...)
		want(catalog.Range{Prefix: id}, id)
	}

	f.commit(catalog.Change{
		Delete: []catalog.Key{key("b")},
		Put:    []catalog.Node{nodeWithWords("c", "green"), node("a", "{}"), nodeWithWords("d", "red")},
	})
	f.commit(catalog.Change{Put: []catalog.Node{nodeWithWords("d", "red")}})
	want(by("red"), "d")
	want(by("green"), "c")
	want(by("app*"))
}

// commonWords searches among so many nodes that a store may choose another way to find them.
func commonWords(f fixture) {
	var nodes []catalog.Node
	for i := range 4200 {
		nodes = append(
			nodes,
			nodeWithWords(
				fmt.Sprintf("%04d", i),
				"all",
				"allows",
				"all",
				fmt.Sprint("tenth", i%10),
				fmt.Sprint("own", i),
			),
		)
		nodes[i].Revision = 1
	}
	f.must(f.store.Restore(f.Context(), nodes, nil))
	want := func(words []string, ids ...string) {
		f.Helper()
		f.wantEqual(fmt.Sprint(words), f.list(catalog.Range{Kind: table, Words: words, After: "0010", Limit: 2}), ids)
	}
	want([]string{"all"}, "0011", "0012")
	want([]string{"all*", "own*"}, "0011", "0012")
	want([]string{"all", "tenth3"}, "0013", "0023")
	want([]string{"all*", "tenth7", "own4007"}, "4007")
	want([]string{"allow", "own4007"})
	want([]string{"llows", "own4007"})
}
