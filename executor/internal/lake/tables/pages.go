package tables

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	parquetMagic = "PAR1"
	// smallPageBytes holds any page header, and the whole first page of the marker column.
	smallPageBytes = 512
)

// page is the next page of a Parquet stream, of which nothing has been consumed.
type page struct {
	size       int64 // with its header
	dictionary bool
	marked     bool // it holds the marker, and so begins a row group
}

var errFooter = errors.New("the pages have ended")

func peekPage(stream *bufio.Reader, marker []byte) (page, error) {
	ahead, err := stream.Peek(smallPageBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return page{}, err
	}
	// Both a page header and the footer open with a small integer. Only the footer goes on with a list.
	const nextFieldIsList = 0x19
	if len(ahead) > 2 && ahead[2] == nextFieldIsList {
		return page{}, errFooter
	}
	var header format.PageHeader
	rest := bytes.NewReader(ahead)
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(rest)).Decode(&header); err != nil {
		return page{}, fmt.Errorf("reading a Parquet page header: %w", err)
	}
	size := len(ahead) - rest.Len() + int(header.CompressedPageSize)
	return page{
		size:       int64(size),
		dictionary: header.Type == format.DictionaryPage,
		marked:     size <= len(ahead) && bytes.Contains(ahead[:size], marker),
	}, nil
}

// copyBytes writes straight from the stream's buffer.
func copyBytes(w io.Writer, stream *bufio.Reader, n int64) error {
	for n > 0 {
		if _, err := stream.Peek(1); err != nil {
			return err
		}
		part, _ := stream.Peek(int(min(n, int64(stream.Buffered()))))
		if _, err := w.Write(part); err != nil {
			return err
		}
		_, _ = stream.Discard(len(part))
		n -= int64(len(part))
	}
	return nil
}
