package grid

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

const byteOrderMark = "\ufeff"

// File is a file to read, and what messages call it.
type File struct{ Path, Name string }

// Unreadable returns the error for a failure to read the file.
func (f File) Unreadable(err error) error {
	return fault.Invalidf("cannot read %s: %w; check that the file is complete and that you may read it", f.Name, err)
}

func (f File) errorAt(line int, format string, arguments ...any) error {
	return fault.Invalidf("%s, line %d: %s", f.Name, line, fmt.Sprintf(format, arguments...))
}

// Text is an open file's content, decompressed.
type Text struct {
	*bufio.Reader
	Compression string // as DuckDB names it
	file        *os.File
	inflater    *zstd.Decoder
}

// Close closes the file.
func (t *Text) Close() {
	if t.inflater != nil {
		t.inflater.Close()
	}
	_ = t.file.Close() // it was only read
}

// Open returns the file's text as UTF-8, without a byte-order mark.
func (f File) Open(ctx context.Context, encoding string) (*Text, error) {
	from, err := dialect.Encoding(encoding)
	if err != nil {
		return nil, err
	}
	t, err := f.openBytes(ctx)
	if err != nil {
		return nil, err
	}
	if from != nil {
		t.Reader = bufio.NewReader(from.NewDecoder().Reader(t.Reader))
	}
	for t.startsWith(byteOrderMark) {
		_, _ = t.Discard(len(byteOrderMark))
	}
	return t, nil
}

func (f File) openBytes(ctx context.Context) (*Text, error) {
	opened, err := os.Open(f.Path)
	if err != nil {
		return nil, f.Unreadable(err)
	}
	t := &Text{Reader: bufio.NewReader(cancelable{ctx, opened}), Compression: "uncompressed", file: opened}
	var inflated io.Reader
	switch {
	case t.startsWith("\x1f\x8b"):
		t.Compression = "gzip"
		inflated, err = gzip.NewReader(t.Reader)
	case t.startsWith("\x28\xb5\x2f\xfd"):
		t.Compression = "zstd"
		t.inflater, err = zstd.NewReader(t.Reader, zstd.WithDecoderConcurrency(1))
		inflated = t.inflater
	default:
		return t, nil
	}
	if err != nil {
		t.Close()
		return nil, f.Unreadable(err)
	}
	t.Reader = bufio.NewReader(inflated)
	return t, nil
}

func (t *Text) startsWith(magic string) bool {
	start, _ := t.Peek(len(magic))
	return string(start) == magic
}

// end returns the last bytes of the file.
func (f File) end(ctx context.Context, size int) ([]byte, error) {
	t, err := f.openBytes(ctx)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if t.Compression == "uncompressed" {
		if _, err := t.file.Seek(-int64(size), io.SeekEnd); err == nil {
			t.Reset(t.file)
		}
	}
	var last []byte
	for block := make([]byte, size); ; {
		n, err := t.Read(block)
		last = append(last, block[:n]...)
		if len(last) > 4*size {
			last = append(last[:0], last[len(last)-size:]...)
		}
		if errors.Is(err, io.EOF) {
			return last, nil
		}
		if err != nil {
			return nil, f.Unreadable(err)
		}
	}
}

// Cancelable returns a reader that fails once the context has ended.
func Cancelable(ctx context.Context, reader io.Reader) io.Reader { return cancelable{ctx, reader} }

type cancelable struct {
	ctx    context.Context
	reader io.Reader
}

func (c cancelable) Read(buffer []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.reader.Read(buffer)
}
