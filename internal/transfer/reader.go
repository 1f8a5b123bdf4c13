package transfer

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/format"
)

// errDamaged marks a file that no second try can import.
var errDamaged = errors.New("export the catalog again")

func damaged(format string, args ...any) error {
	return fault.Invalidf("%s; %w", fmt.Sprintf(format, args...), errDamaged)
}

// reader checks an export as it reads it.
type reader struct {
	in           *bufio.Reader
	sum          hash.Hash
	nodes, edges int
	// err is what stopped the reader. It is io.EOF after a valid end line.
	err error
}

func newReader(r io.Reader) (*reader, error) {
	in := bufio.NewReader(r)
	text, err := in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, fmt.Errorf("read the export: %w", err)
	}
	var h header
	if json.Unmarshal(text, &h) != nil || h.Format != formatName || h.Version < 1 {
		return nil, fault.Invalidf("the file is not an export of a catalog; make one with `sluice catalog export FILE`")
	}
	if h.Version > format.Newest {
		return nil, fault.Invalidf(
			"the export has format version %d and needs a newer Sluice; this one reads version %d, so upgrade it",
			h.Version,
			format.Newest,
		)
	}
	sum := sha256.New()
	sum.Write(text)
	return &reader{in: in, sum: sum}, nil
}

// next returns a node or an edge with the length of its line, or a length of 0 once err is set.
func (r *reader) next() (l line, size int) {
	if r.err != nil {
		return l, 0
	}
	text, err := r.in.ReadBytes('\n')
	malformed := json.Unmarshal(text, &l) != nil
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		r.err = fmt.Errorf("read the export: %w", err)
	case !malformed && l.End != nil:
		r.err = r.finish(*l.End)
	case err != nil:
		r.err = damaged("the export is cut short: it has no end line")
	case malformed || (l.Node == nil) == (l.Edge == nil):
		r.err = damaged("line %d of the export is damaged", r.nodes+r.edges+2)
	case l.Node != nil:
		r.nodes++
	default:
		r.edges++
	}
	if r.err != nil {
		return line{}, 0
	}
	r.sum.Write(text)
	return l, len(text)
}

// finish checks the end line, and that nothing follows it. It returns io.EOF if the export is intact.
func (r *reader) finish(e end) error {
	if e != (end{r.nodes, r.edges, hex.EncodeToString(r.sum.Sum(nil))}) {
		return damaged("the export was changed after it was written: its checksum or its counts do not match")
	}
	switch _, err := r.in.ReadByte(); {
	case err == nil:
		return damaged("the export was changed after it was written: it goes on after its end line")
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("read the export: %w", err)
	}
	return io.EOF
}
