package tables

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	// parquet-go would not write the footer back as it was: it turns an absent null count into zero.
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/parquet-go/parquet-go/format"
)

// writeFooters ends each part with its share of the stream's footer.
func (s *splitter) writeFooters() ([]DataFile, error) {
	tail, err := io.ReadAll(s.stream)
	if err != nil {
		return nil, err
	}
	length := len(tail) - 4 - len(parquetMagic)
	if length < 0 || !bytes.Equal(tail[length:], trailer(length)) {
		return nil, errLayout
	}
	footer, err := metadata.NewFileMetaData(tail[:length], nil)
	if err != nil {
		return nil, err
	}
	dropFirstColumn(footer)
	if err := reserveChecksum(footer); err != nil {
		return nil, err
	}

	var files []DataFile
	rowGroups := footer.RowGroups
	for _, part := range s.parts {
		count := len(part.rowGroups)
		if count > len(rowGroups) {
			return nil, errLayout
		}
		footer.RowGroups, rowGroups = rowGroups[:count], rowGroups[count:]
		if err := part.relocateRowGroups(footer); err != nil {
			return nil, err
		}
		var encoded bytes.Buffer
		if _, err := footer.WriteTo(&encoded, nil); err != nil {
			return nil, err
		}
		end := slices.Concat(encoded.Bytes(), trailer(encoded.Len()))
		fillChecksum(end, part.checksum)
		if _, err := part.Write(end); err != nil {
			return nil, err
		}
		file, err := s.draft.describe(part.location, part.size, encoded.Bytes())
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if len(rowGroups) > 0 {
		return nil, errLayout
	}
	return files, nil
}

func trailer(footerLength int) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(footerLength)), parquetMagic...)
}

// locateFooter reads a file's trailer, and returns where the footer lies. It fails with ErrNotParquet if there is none.
func locateFooter(file io.ReaderAt, size int64) (Range, error) {
	end := trailer(0)
	footerEnd := size - int64(len(end))
	if n, err := file.ReadAt(end, max(footerEnd, 0)); n < len(end) {
		return Range{}, err
	}
	start := footerEnd - int64(binary.LittleEndian.Uint32(end))
	if !bytes.HasSuffix(end, []byte(parquetMagic)) || start < 0 {
		return Range{}, ErrNotParquet
	}
	return Range{start, footerEnd}, nil
}

// read returns the bytes that a file has in the range.
func (r Range) read(file io.ReaderAt) ([]byte, error) {
	content := make([]byte, r.End-r.Start)
	if n, err := file.ReadAt(content, r.Start); n < len(content) {
		return nil, err
	}
	return content, nil
}

func dropFirstColumn(footer *metadata.FileMetaData) {
	*footer.FileMetaData.Schema[0].NumChildren--
	footer.FileMetaData.Schema = slices.Delete(footer.FileMetaData.Schema, 1, 2)
	if len(footer.ColumnOrders) > 0 {
		footer.ColumnOrders = footer.ColumnOrders[1:]
	}
	for _, group := range footer.RowGroups {
		group.Columns = group.Columns[1:]
	}
}

// relocateRowGroups sets the offsets and sizes of the footer's row groups to those in the part, and checks that the
// groups fill the part exactly.
func (p *part) relocateRowGroups(footer *metadata.FileMetaData) error {
	footer.NumRows = 0
	offset := int64(len(parquetMagic))
	for i, group := range footer.RowGroups {
		if offset != p.rowGroups[i] {
			return errLayout
		}
		group.TotalByteSize = 0
		for _, column := range group.Columns {
			chunk := column.MetaData
			first, all, err := p.takePages(chunk.TotalCompressedSize)
			if err != nil {
				return err
			}
			chunk.DataPageOffset = offset
			if chunk.DictionaryPageOffset != nil {
				*chunk.DictionaryPageOffset = offset
				chunk.DataPageOffset += first.compressed
			}
			setCodec(&chunk.Codec, format.Snappy)
			chunk.TotalUncompressedSize = all.uncompressed
			chunk.TotalCompressedSize = all.compressed
			column.FileOffset = 0
			group.TotalByteSize += all.uncompressed
			offset += all.compressed
		}
		group.FileOffset = &p.rowGroups[i]
		group.TotalCompressedSize = new(offset - p.rowGroups[i])
		group.Ordinal = nil
		footer.NumRows += group.NumRows
	}
	if offset != p.size {
		return errLayout
	}
	return nil
}

// takePages removes the pages of the next column chunk, given its size in the stream. It returns the sizes of the first
// page, and of all together.
func (p *part) takePages(streamed int64) (first, all storedPage, err error) {
	count := 0
	for ; count < len(p.pages) && all.streamed < streamed; count++ {
		all.streamed += p.pages[count].streamed
		all.uncompressed += p.pages[count].uncompressed
		all.compressed += p.pages[count].compressed
	}
	if count == 0 || all.streamed != streamed {
		return first, all, errLayout
	}
	first = p.pages[0]
	p.pages = p.pages[count:]
	return first, all, nil
}

// setCodec takes any integer type, since Arrow does not export that of a footer's codec.
func setCodec[T ~int64](field *T, codec format.CompressionCodec) { *field = T(codec) }
