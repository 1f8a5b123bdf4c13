package tables

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
)

// NewMarker returns a random marker for WriteParquet. Its bytes are distinct and from 16 to 127, so it is positive, and
// unlike the small numbers and the runs that pages are full of. If a small page of data holds it too, the write fails.
func NewMarker() (marker int64) {
	for _, b := range rand.Perm(112)[:8] {
		marker = marker<<8 | int64(16+b)
	}
	return marker
}

// WriteParquet stores one Parquet stream of any length as data files of bounded size, in one pass and in order.
//
// Only the footer says where a stream's row groups begin, and it arrives too late to cut there. So the stream must have
// an extra first column, a BIGINT with the marker in every row. That column's pages show where each row group begins,
// and are not stored. The stream must have no bloom filters or page indexes, and no compression: its pages are
// compressed here.
func (d *Draft) WriteParquet(ctx context.Context, stream io.Reader, marker int64) ([]DataFile, error) {
	s := splitter{
		draft:  d,
		stream: bufio.NewReaderSize(stream, 64<<10),
		marker: binary.LittleEndian.AppendUint64(nil, uint64(marker)),
	}
	var files []DataFile
	err := s.copyPages(ctx)
	if err == nil {
		files, err = s.writeFooters()
	}
	for _, part := range s.parts {
		err = errors.Join(err, part.buffered.Flush(), part.file.Close())
	}
	if err != nil {
		return nil, err
	}
	return files, nil
}

type splitter struct {
	draft  *Draft
	stream *bufio.Reader
	marker []byte
	parts  []*part

	buffer     []byte // holds the current page
	compressor compressor
}

// part is a data file that stays open until the stream's footer has arrived.
type part struct {
	location  string
	file      io.Closer
	buffered  *bufio.Writer // gathers headers and small pages
	size      int64
	checksum  uint32
	rowGroups []int64 // where each begins
	pages     []storedPage
}

// storedPage has the sizes of a page, each with its header.
type storedPage struct {
	streamed     int64 // as the stream's footer counts it
	uncompressed int64 // differs from that if the header has changed in length
	compressed   int64
}

func (p *part) Write(data []byte) (int, error) {
	n, err := p.buffered.Write(data)
	p.size += int64(n)
	p.checksum = crc32.Update(p.checksum, castagnoli, data[:n])
	return n, err
}

var errLayout = errors.New("the engine's Parquet stream has an unexpected layout; this is a bug in Sluice")

func (s *splitter) copyPages(ctx context.Context) error {
	if _, err := s.stream.Discard(len(parquetMagic)); err != nil {
		return err
	}
	var previous page
	for {
		next, err := peekPage(s.stream, s.marker)
		if errors.Is(err, errFooter) {
			return nil
		}
		if err != nil {
			return err
		}
		header, content, err := readPage(s.stream, next, &s.buffer)
		if err != nil {
			return err
		}
		switch {
		case next.marked:
			err = s.beginRowGroup(ctx)
		case previous.marked && previous.dictionary: // the marker column's data page, after its dictionary
		case len(s.parts) == 0:
			err = errLayout
		default:
			err = s.storePage(header, content)
		}
		if err != nil {
			return err
		}
		previous = next
	}
}

// storePage compresses a page, and adds it to the last part.
func (s *splitter) storePage(header, content []byte) error {
	pieces := s.compressor.compress(content)
	var size int
	for _, piece := range pieces {
		size += len(piece)
	}
	storedHeader, err := withCompressedSize(header, size)
	if err != nil {
		return err
	}
	current := s.parts[len(s.parts)-1]
	current.pages = append(current.pages, storedPage{
		streamed:     int64(len(header) + len(content)),
		uncompressed: int64(len(storedHeader) + len(content)),
		compressed:   int64(len(storedHeader) + size),
	})
	for _, piece := range slices.Insert(pieces, 0, storedHeader) {
		if _, err := current.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) beginRowGroup(ctx context.Context) error {
	if len(s.parts) == 0 || s.parts[len(s.parts)-1].size >= s.draft.options.FileBytes {
		location := s.draft.newLocation(s.draft.dataFilePattern())
		file, err := s.draft.store.Create(ctx, location)
		if err != nil {
			return err
		}
		created := &part{location: location, file: file, buffered: bufio.NewWriterSize(file, 16<<10)}
		s.parts = append(s.parts, created)
		if _, err := io.WriteString(created, parquetMagic); err != nil {
			return err
		}
	}
	current := s.parts[len(s.parts)-1]
	current.rowGroups = append(current.rowGroups, current.size)
	return ctx.Err()
}
