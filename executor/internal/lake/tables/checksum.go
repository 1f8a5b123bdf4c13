package tables

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// A data file's footer holds the CRC-32C of the whole file, computed with zeros in place of the checksum itself.
const (
	checksumKey   = "sluice.crc32c"
	blankChecksum = "00000000"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func reserveChecksum(footer *metadata.FileMetaData) error {
	pairs := footer.KeyValueMetadata()
	err := pairs.Append(checksumKey, blankChecksum)
	footer.FileMetaData.KeyValueMetadata = pairs
	return err
}

// checksumIn returns the bytes of an encoded footer that hold the checksum, or nil. They follow the key, a Thrift field
// header and a length.
func checksumIn(footer []byte) []byte {
	const lead = checksumKey + "\x18\x08"
	at := bytes.LastIndex(footer, []byte(lead))
	if at < 0 || at+len(lead)+len(blankChecksum) > len(footer) {
		return nil
	}
	return footer[at+len(lead):][:len(blankChecksum)]
}

// fillChecksum writes the checksum into a file's tail (footer and trailer), given the CRC of the bytes before the tail.
func fillChecksum(tail []byte, before uint32) {
	place := checksumIn(tail)
	copy(place, blankChecksum)
	copy(place, fmt.Sprintf("%08x", crc32.Update(before, castagnoli, tail)))
}

// Check reads all of a data file, and fails unless it is the one that was written. It reports whether the file has a
// checksum, which files from another engine lack.
func Check(ctx context.Context, store storage.Store, f DataFile) (hasChecksum bool, err error) {
	file, err := store.Open(ctx, f.Location)
	if err != nil {
		return false, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	if file.Size() != f.Size {
		return false, fmt.Errorf("it has %d bytes, and was written with %d", file.Size(), f.Size)
	}
	place, err := locateFooter(file, f.Size)
	if errors.Is(err, ErrNotParquet) {
		return false, errors.New("it does not end as a Parquet file does")
	}
	if err != nil {
		return false, err
	}
	sum := crc32.New(castagnoli)
	tail := make([]byte, f.Size-place.Start)
	body := io.LimitReader(file, place.Start)
	if _, err := io.CopyBuffer(sum, body, make([]byte, min(f.Size, 1<<20))); err != nil {
		return false, err
	}
	if _, err := io.ReadFull(file, tail); err != nil {
		return false, err
	}
	stated := string(checksumIn(tail))
	fillChecksum(tail, sum.Sum32())
	if stated != string(checksumIn(tail)) {
		return true, errors.New("it does not match its checksum")
	}
	footer, err := metadata.NewFileMetaData(tail[:place.End-place.Start], nil)
	if err != nil {
		return false, errors.New("its footer cannot be read")
	}
	if footer.NumRows != f.Rows {
		err = fmt.Errorf("it has %d rows, and its manifest says %d", footer.NumRows, f.Rows)
	}
	return stated != "", err
}
