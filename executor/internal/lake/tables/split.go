package tables

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
)

// NewMarker returns a random marker for WriteParquet. Its bytes are distinct, so compression leaves them as they are.
// In the unlikely case that a small page of data holds them too, the write fails.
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
// and are not stored. The stream must have no bloom filters or page indexes.
func (d *Draft) WriteParquet(ctx context.Context, stream io.Reader, marker int64) ([]DataFile, error) {
	s := splitter{
		draft:  d,
		stream: bufio.NewReaderSize(stream, 1<<20),
		marker: binary.LittleEndian.AppendUint64(nil, uint64(marker)),
	}
	var files []DataFile
	err := s.copyPages(ctx)
	if err == nil {
		files, err = s.writeFooters()
	}
	for _, part := range s.parts {
		err = errors.Join(err, part.file.Close())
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
}

// part is a data file that stays open until the stream's footer has arrived.
type part struct {
	location  string
	file      io.WriteCloser
	size      int64
	checksum  uint32
	rowGroups []int64 // where each begins
}

func (p *part) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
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
		target := io.Discard
		switch {
		case next.marked:
			if err := s.beginRowGroup(ctx); err != nil {
				return err
			}
		case previous.marked && previous.dictionary: // the marker column's data page, after its dictionary
		case len(s.parts) == 0:
			return errLayout
		default:
			target = s.parts[len(s.parts)-1]
		}
		if err := copyBytes(target, s.stream, next.size); err != nil {
			return err
		}
		previous = next
	}
}

func (s *splitter) beginRowGroup(ctx context.Context) error {
	if len(s.parts) == 0 || s.parts[len(s.parts)-1].size >= s.draft.options.FileBytes {
		location := s.draft.newLocation(s.draft.dataFilePattern())
		file, err := s.draft.store.Create(ctx, location)
		if err != nil {
			return err
		}
		created := &part{location: location, file: file}
		s.parts = append(s.parts, created)
		if _, err := io.WriteString(created, parquetMagic); err != nil {
			return err
		}
	}
	current := s.parts[len(s.parts)-1]
	current.rowGroups = append(current.rowGroups, current.size)
	return ctx.Err()
}
