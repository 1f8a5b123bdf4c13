package database

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/spool"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const rowDigestBytes = 16

// Position is how far a source has been read. Rows may yet come with the same cursor value, so it also tells those that have been read.
type Position struct {
	Table  string `json:"table,omitempty"`
	Cursor string `json:"cursor"`
	// Value is "" until there has been a row.
	Value string `json:"value"`
	// Seen holds a digest of the Identity columns of each row with that value.
	Identity []string `json:"identity"`
	Seen     []byte   `json:"seen"`
}

// findCursor admits only types whose values are equal just if their texts are.
func (r *Reader) findCursor() error {
	if r.source.Cursor == "" {
		return nil
	}
	found, err := r.positions([]string{r.source.Cursor})
	if err != nil {
		return err
	}
	c := r.Columns[found[0]]
	r.cursor, r.quoteCursor = found[0], c.Type == "DATE" || strings.HasPrefix(c.Type, "TIMESTAMP")
	if !r.quoteCursor && c.Type != "INTEGER" && c.Type != "BIGINT" && !strings.HasPrefix(c.Type, "DECIMAL") {
		return fault.Invalidf("the cursor %s is %s; choose an integer, a decimal, a date or a timestamp that grows with each new row", c.Name, c.Type)
	}
	return nil
}

// progress follows rows that come in the order of their cursor.
type progress struct {
	// clauses select and order them.
	clauses string
	cursor  int
	// seen counts the rows of the last position, by the digest of its identity.
	seen                   map[[rowDigestBytes]byte]int
	lastIdentity, identity []int
	next                   *Position
	begun                  bool
	fresh                  Position
}

var cursorValue = regexp.MustCompile(`^[-+:. 0-9A-Za-z]+$`)

func (r *Reader) track(after *Position, merge bool) (*progress, error) {
	if r.cursor < 0 {
		return &progress{}, nil
	}
	name := r.Columns[r.cursor].Name
	p := &progress{cursor: r.cursor, clauses: " ORDER BY " + r.conn.quote(name), fresh: Position{Table: r.source.Table, Cursor: name, Identity: r.names()}}
	if !merge && len(r.source.PrimaryKey) > 0 {
		p.fresh.Identity = append([]string{name}, r.source.PrimaryKey...)
	}
	p.identity, _ = r.positions(p.fresh.Identity) // Open has found them
	if p.next = &p.fresh; after == nil || after.Value == "" {
		return p, nil
	}
	if after.Table != r.source.Table || after.Cursor != name || !cursorValue.MatchString(after.Value) {
		if merge {
			return p, nil
		}
		return nil, fault.Invalidf("the rows so far were read from %s by the cursor %s, so going on could lose or double some; "+
			"change that back, or run the step once with `mode: overwrite`", cmp.Or(after.Table, "a query"), after.Cursor)
	}
	value := after.Value
	if r.quoteCursor {
		value = sqltext.String(value)
	}
	p.next, p.clauses = after, fmt.Sprintf(" WHERE %[1]s >= %[2]s OR %[1]s IS NULL", r.conn.quote(name), value)+p.clauses
	if merge && !slices.Equal(after.Identity, p.fresh.Identity) {
		return p, nil // merging a row again does no harm
	}
	var err error
	if p.lastIdentity, err = r.positions(after.Identity); err != nil {
		return nil, fmt.Errorf("%w; it told the last rows apart, so bring it back, or run the step once with `mode: overwrite`", err)
	}
	p.seen = map[[rowDigestBytes]byte]int{}
	for digest := range slices.Chunk(after.Seen, rowDigestBytes) {
		p.seen[[rowDigestBytes]byte(digest)]++
	}
	return p, nil
}

// isNew takes in a row, and reports whether it has not been read before.
func (p *progress) isNew(cells [][]byte) bool {
	if value := cells[p.cursor]; !p.begun || string(value) != p.fresh.Value {
		p.begun, p.next, p.fresh.Value, p.fresh.Seen = true, &p.fresh, string(value), p.fresh.Seen[:0]
	}
	digest := digestOf(cells, p.identity)
	if p.fresh.Seen = append(p.fresh.Seen, digest[:]...); len(p.seen) == 0 {
		return true
	}
	digest = digestOf(cells, p.lastIdentity)
	if p.seen[digest] == 0 {
		return true
	}
	if p.seen[digest]--; p.seen[digest] == 0 {
		delete(p.seen, digest)
	}
	return false
}

func digestOf(cells [][]byte, columns []int) [rowDigestBytes]byte {
	encoded := make([]byte, 0, 256)
	for _, i := range columns {
		encoded = spool.AppendCell(encoded, cells[i])
	}
	sum := sha256.Sum256(encoded)
	return [rowDigestBytes]byte(sum[:rowDigestBytes])
}
