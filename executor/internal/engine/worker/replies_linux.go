package worker

import (
	"encoding/gob"
	"io"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
)

// What a worker sends is decoded in the server, whose own memory these limits protect.
const (
	maxReplyBytes    = 32 << 20
	maxPlainRowBytes = 64 << 20
	// A list of small values takes some twenty times its length once it is decoded.
	maxNestedRowBytes = 8 << 20
	// This has room for the largest blob that a source loads, in base64.
	maxBlobRowBytes = 171 << 20
)

func (*process) maxRowBytes(columns []catalog.Column) int {
	isNested := func(c catalog.Column) bool { return coltype.Nested(c.Type) || c.Type == "JSON" || c.Type == "VARIANT" }
	switch {
	case slices.ContainsFunc(columns, isNested):
		return maxNestedRowBytes
	case len(columns) == 1 && columns[0].Type == "BLOB":
		return maxBlobRowBytes
	default:
		return maxPlainRowBytes
	}
}

// replyDecoder reads a worker's replies, and fails on one that is too long.
type replyDecoder struct {
	socket *io.LimitedReader
	gobs   *gob.Decoder
}

func newReplyDecoder(socket io.Reader) replyDecoder {
	limited := &io.LimitedReader{R: socket}
	return replyDecoder{socket: limited, gobs: gob.NewDecoder(limited)}
}

func (d replyDecoder) next() (r reply, err error) {
	d.socket.N = maxReplyBytes
	err = d.gobs.Decode(&r)
	return r, err
}

// replyStream reads the rows in the replies to one request, and keeps the last reply.
type replyStream struct {
	replies  replyDecoder
	last     reply
	err      error
	hasEnded bool
}

func (s *replyStream) Read(buffer []byte) (int, error) {
	for len(s.last.Rows) == 0 && !s.last.IsLast && s.err == nil {
		s.last, s.err = s.replies.next()
	}
	if len(s.last.Rows) > 0 {
		n := copy(buffer, s.last.Rows)
		s.last.Rows = s.last.Rows[n:]
		return n, nil
	}
	s.hasEnded = true
	if s.err != nil {
		return 0, errWorkerEnded
	}
	return 0, io.EOF
}
