package differencing

import (
	"encoding/binary"
	"errors"
	"math"
)

// The stored form is the header, and then the series. A list starts with its length, and every count is a uvarint:
//
//	series: measure, cells
//	cell:   keys (8 bytes), members
//	member: person (8), amount (8), values (4), rows with the flags as their low bits, gross (4) if it is flagged
const (
	header = "sluice contributions 2\n"
	// fixedBytes is the size of a member without its rows.
	fixedBytes = 20
	keysBytes  = 8
	grossBytes = 4
)

const (
	standInFlag = 1
	grossFlag   = 2
	flagBits    = 2
)

var errMalformed = errors.New("the contributions are damaged, or from a newer Sluice")

// Encode returns the stored form, without the Measures. It has protected values, and must be sealed.
func (c *Contributions) Encode() []byte {
	out := make([]byte, 0, c.Len()*(fixedBytes+2))
	out = append(out, header...)
	out = binary.AppendUvarint(out, uint64(len(c.series)))
	for _, s := range c.series {
		out = binary.AppendUvarint(out, uint64(s.measure))
		out = binary.AppendUvarint(out, uint64(len(s.cells)))
		for i, members := range s.cells {
			out = binary.BigEndian.AppendUint64(out, s.keys[i])
			out = binary.AppendUvarint(out, uint64(len(members)))
			for _, m := range members {
				out = m.appendTo(out)
			}
		}
	}
	return out
}

func (m member) appendTo(out []byte) []byte {
	out = binary.BigEndian.AppendUint64(out, m.person)
	out = binary.BigEndian.AppendUint64(out, math.Float64bits(m.amount))
	out = binary.BigEndian.AppendUint32(out, m.values)
	flagged := uint64(m.rows) << flagBits
	if m.isStandIn {
		flagged |= standInFlag
	}
	if m.gross == 0 {
		return binary.AppendUvarint(out, flagged)
	}
	out = binary.AppendUvarint(out, flagged|grossFlag)
	return binary.BigEndian.AppendUint32(out, math.Float32bits(m.gross))
}

// Decode reverses Encode.
func Decode(encoded []byte, measures []Measure) (*Contributions, error) {
	d := decoder{rest: encoded}
	if string(d.take(len(header))) != header {
		return nil, errMalformed
	}
	c := &Contributions{Measures: measures, series: make([]series, d.length(1))}
	for i := range c.series {
		s := &c.series[i]
		s.measure = int(d.number(uint64(len(measures))))
		s.cells = make([]cell, d.length(keysBytes))
		s.keys = make([]uint64, len(s.cells))
		for j := range s.cells {
			s.keys[j] = binary.BigEndian.Uint64(d.take(keysBytes))
			s.cells[j] = d.cell()
		}
	}
	if d.failed || len(d.rest) > 0 {
		return nil, errMalformed
	}
	return c, nil
}

// decoder reads the stored form. Once it has failed, it gives zeros.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) cell() cell {
	members := make(cell, d.length(fixedBytes))
	for i := range members {
		fixed := d.take(fixedBytes)
		flagged := d.number((math.MaxUint32 + 1) << flagBits)
		members[i] = member{
			person:    binary.BigEndian.Uint64(fixed),
			amount:    math.Float64frombits(binary.BigEndian.Uint64(fixed[8:])),
			values:    binary.BigEndian.Uint32(fixed[16:]),
			rows:      uint32(flagged >> flagBits),
			isStandIn: flagged&standInFlag != 0,
		}
		if flagged&grossFlag != 0 {
			members[i].gross = math.Float32frombits(binary.BigEndian.Uint32(d.take(grossBytes)))
		}
	}
	return members
}

// length reads the length of a list whose items take at least so many bytes.
func (d *decoder) length(itemBytes int) uint64 {
	return d.number(uint64(len(d.rest)/itemBytes) + 1)
}

// number reads a number that must be less than a limit.
func (d *decoder) number(limit uint64) uint64 {
	number, size := binary.Uvarint(d.rest)
	if d.failed || size <= 0 || number >= limit {
		d.failed = true
		return 0
	}
	d.rest = d.rest[size:]
	return number
}

func (d *decoder) take(size int) []byte {
	if len(d.rest) < size {
		d.failed = true
		return make([]byte, size)
	}
	taken := d.rest[:size]
	d.rest = d.rest[size:]
	return taken
}
