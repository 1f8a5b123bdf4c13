// Package blobtest makes images for tests.
package blobtest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/jpeg"
	"slices"
)

// Photo returns a JPEG of 8 by 6 pixels. Its EXIF has a capture time unless taken is "", and the position 48.5 N 9.25 W
// if it is located.
func Photo(taken string, located bool) []byte {
	var plain bytes.Buffer
	_ = jpeg.Encode(&plain, image.NewGray(image.Rect(0, 0, 8, 6)), nil) // a buffer takes it all
	type entry struct {
		Tag, Type    uint16
		Count, Value uint32
	}
	// The values come first, at 8, 28 and 52, and then the directories.
	tiff := fmt.Appendf([]byte("II*\x00\x00\x00\x00\x00"), "%19s\x00", taken)
	tiff, _ = binary.Append(tiff, binary.LittleEndian, []uint32{48, 1, 30, 1, 0, 1, 9, 1, 15, 1, 0, 1})
	directory := func(entries ...entry) uint32 {
		offset := uint32(len(tiff))
		tiff, _ = binary.Append(
			binary.LittleEndian.AppendUint16(tiff, uint16(len(entries))),
			binary.LittleEndian,
			entries,
		)
		tiff = append(tiff, 0, 0, 0, 0)
		return offset
	}
	var top []entry
	if taken != "" {
		top = append(top, entry{0x8769, 4, 1, directory(entry{0x9003, 2, 20, 8})})
	}
	if located {
		gps := directory(entry{1, 2, 2, 'N'}, entry{2, 5, 3, 28}, entry{3, 2, 2, 'W'}, entry{4, 5, 3, 52})
		top = append(top, entry{0x8825, 4, 1, gps})
	}
	if top == nil {
		return plain.Bytes()
	}
	first := directory(top...)
	binary.LittleEndian.PutUint32(tiff[4:], first)
	return slices.Concat(
		binary.BigEndian.AppendUint16([]byte("\xff\xd8\xff\xe1"), uint16(len(tiff)+8)),
		[]byte("Exif\x00\x00"),
		tiff,
		plain.Bytes()[2:],
	)
}
