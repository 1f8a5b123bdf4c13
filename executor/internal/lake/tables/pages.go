package tables

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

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
	size       int // with its header
	headerSize int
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
	// A page of the second version is only partly compressed.
	if header.Type == format.DataPageV2 || header.CompressedPageSize != header.UncompressedPageSize {
		return page{}, errLayout
	}
	headerSize := len(ahead) - rest.Len()
	size := headerSize + int(header.CompressedPageSize)
	return page{
		size:       size,
		headerSize: headerSize,
		dictionary: header.Type == format.DictionaryPage,
		marked:     size <= len(ahead) && bytes.Contains(ahead[:size], marker),
	}, nil
}

// readPage consumes a page, and returns its header and its content. Both lie in the buffer, which it may enlarge.
func readPage(stream io.Reader, p page, buffer *[]byte) (header, content []byte, err error) {
	*buffer = slices.Grow((*buffer)[:0], p.size)[:p.size]
	_, err = io.ReadFull(stream, *buffer)
	return (*buffer)[:p.headerSize], (*buffer)[p.headerSize:], err
}

// withCompressedSize returns a page's header with another compressed size. A header opens with three integers, each
// after a byte that announces it: the page's type, its size, and its compressed size.
func withCompressedSize(header []byte, size int) ([]byte, error) {
	const nextFieldIsInteger = 0x15
	var start, end int
	for range 3 {
		if end >= len(header) || header[end] != nextFieldIsInteger {
			return nil, errLayout
		}
		start = end + 1
		_, length := binary.Varint(header[start:])
		end = start + length
	}
	return slices.Concat(header[:start], binary.AppendVarint(nil, int64(size)), header[end:]), nil
}
