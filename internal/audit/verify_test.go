package audit

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

func TestVerifyReadsEveryPage(t *testing.T) {
	for _, n := range []int{0, 1000, 1001} {
		last, err := trailOf(t, n).Verify(t.Context())
		if err != nil || int(last.Sequence) != n {
			t.Errorf("verified %d of %d entries: %v", last.Sequence, n, err)
		}
	}
}

func TestVerifyFindsEdits(t *testing.T) {
	replace := func(l *link, old, with string) { l.Entry = bytes.Replace(l.Entry, []byte(old), []byte(with), 1) }
	for name, c := range map[string]struct {
		edit func(links map[int64]*link)
		want string
	}{
		"a decision": {
			func(l map[int64]*link) { replace(l[2], `"allowed":false`, `"allowed":true`) }, "entry 2 was edited",
		},
		"an input": {func(l map[int64]*link) { replace(l[1], `"sql"`, `"was"`) }, "entry 1 was edited"},
		"an entry and its hash": {func(l map[int64]*link) {
			replace(l[2], "ana", "kim")
			l[2].Hash = hash(l[2].Entry)
		}, "broken after entry 2"},
		"the last entry's number": {
			func(l map[int64]*link) { replace(l[4], `"sequence":4`, `"sequence":1`) }, "entry 4 was edited",
		},
		"the first removed": {func(l map[int64]*link) { delete(l, 1) }, "broken after entry 0"},
		"one removed":       {func(l map[int64]*link) { delete(l, 3) }, "broken after entry 2"},
		"two swapped":       {func(l map[int64]*link) { l[2], l[3] = l[3], l[2] }, "broken after entry 1"},
	} {
		t.Run(name, func(t *testing.T) {
			trail := trailOf(t, 4)
			var change catalog.Change
			links := map[int64]*link{}
			for sequence := int64(1); sequence <= 4; sequence++ {
				stored, _, err := catalog.Read[link](t.Context(), trail.store, key(sequence))
				must(t, err)
				links[sequence], change.Delete = &stored, append(change.Delete, key(sequence))
			}
			c.edit(links)
			for sequence, stored := range links {
				change.PutJSON(key(sequence), stored)
			}
			must(t, trail.store.Commit(t.Context(), change))

			// Verifying is itself recorded first, so a damaged trail must still take an entry.
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			must(t, trail.Commit(ctx, catalog.Change{}, decision("later")))
			if _, err := trail.Verify(ctx); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
