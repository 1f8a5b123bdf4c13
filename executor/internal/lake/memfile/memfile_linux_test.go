package memfile

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type countingReader struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (r *countingReader) ReadAt(buffer []byte, offset int64) (int, error) {
	r.bytes.Add(int64(len(buffer)))
	return r.ReaderAt.ReadAt(buffer, offset)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func copyOfZeros(t *testing.T, blocks ...int64) *Copy {
	file, err := New()
	must(t, err)
	c := NewCopy(file)
	zeros := make([]byte, 4*BlockBytes)
	must(t, c.Fill(t.Context(), io.NewSectionReader(bytes.NewReader(zeros), 0, int64(len(zeros))), blocks))
	return c
}

func isClosed(c *Copy) bool {
	_, err := c.Stat()
	return err != nil
}

func TestABlockIsReadOnce(t *testing.T) {
	content := make([]byte, 20*BlockBytes+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	counted := &countingReader{ReaderAt: bytes.NewReader(content)}
	original := io.NewSectionReader(counted, 0, int64(len(content)))
	c := copyOfZeros(t)
	defer discard(c)
	must(t, c.EndWith([]byte("a long tail"), original.Size()))
	must(t, c.Fill(t.Context(), original, []int64{3, 4, 20}))
	var all []int64
	for block := range int64(21) {
		all = append(all, block)
	}
	must(t, c.Fill(t.Context(), original, all))
	must(t, c.EndWith([]byte("tail"), original.Size()))

	got, err := os.ReadFile(Path(c.File))
	must(t, err)
	if !bytes.Equal(got, append(content, "tail"...)) || counted.bytes.Load() != original.Size() {
		t.Errorf("the copy has %d bytes, for which %d were read", len(got), counted.bytes.Load())
	}
}

func TestACacheKeepsTheLatestCopiesForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := NewCache(3 * BlockBytes)
		old, small, large, last := copyOfZeros(t, 0), copyOfZeros(t, 0), copyOfZeros(t, 0, 1), copyOfZeros(t, 2)
		cache.Keep("old", old)
		cache.Keep("shared", large)
		cache.Keep("shared", small)
		cache.Keep("last", last)
		if !isClosed(old) || !isClosed(small) || cache.Take("old") != nil {
			t.Error("the oldest copy, or the smaller of two, was kept")
		}
		if cache.Take("shared") != large || cache.Take("shared") != nil {
			t.Error("a copy must have one user at a time")
		}
		time.Sleep(keepFor + time.Second)
		if !isClosed(last) || isClosed(large) {
			t.Error("only the copy that is not in use must expire")
		}
		cache.Close()
		cache.Keep("shared", large)
		if !isClosed(large) {
			t.Error("a closed cache has kept a copy")
		}
	})
}
