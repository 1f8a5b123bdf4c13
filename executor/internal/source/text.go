package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/sluice-data/sluice/internal/fault"
)

// text is a file's content, decompressed and without a byte-order mark.
type text struct {
	*bufio.Reader
	compression string // as DuckDB names it
	marked      bool   // whether there was a byte-order mark
}

// withText opens a text file for as long as use runs.
func withText(ctx context.Context, f File, use func(text) error) error {
	opened, err := os.Open(f.Path)
	if err != nil {
		return unreadable(f, err)
	}
	defer func() { _ = opened.Close() }()
	t := text{Reader: bufio.NewReader(cancelable{ctx, opened}), compression: "uncompressed"}
	switch {
	case t.startsWith("\x1f\x8b"):
		inflated, err := gzip.NewReader(t.Reader)
		if err != nil {
			return unreadable(f, err)
		}
		t = text{Reader: bufio.NewReader(inflated), compression: "gzip"}
	case t.startsWith("\x28\xb5\x2f\xfd"):
		inflated, err := zstd.NewReader(t.Reader, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return unreadable(f, err)
		}
		defer inflated.Close()
		t = text{Reader: bufio.NewReader(inflated), compression: "zstd"}
	}
	if t.marked = t.startsWith("\ufeff"); t.marked {
		_, _ = t.Discard(len("\ufeff"))
	}
	if err := t.refuseBinary(f); err != nil {
		return err
	}
	return use(t)
}

func (t text) startsWith(magic string) bool {
	start, _ := t.Peek(len(magic))
	return string(start) == magic
}

func (t text) refuseBinary(f File) error {
	start, err := t.Peek(512)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return unreadable(f, err)
	case t.startsWith("PK\x03\x04"), t.startsWith("\xd0\xcf\x11\xe0"):
		return fault.Invalidf("%s is a spreadsheet or an archive, not text; export it as CSV in UTF-8", f.Name)
	case t.startsWith("PAR1\x15"):
		return fault.Invalidf("%s is a Parquet file; give it the extension .parquet, or set the source's format to parquet", f.Name)
	case t.startsWith("\xff\xfe"), t.startsWith("\xfe\xff"), bytes.ContainsRune(start, 0):
		return fault.Invalidf("%s is UTF-16 or binary; save it as UTF-8 text", f.Name)
	}
	return nil
}
