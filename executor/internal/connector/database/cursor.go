package database

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/executor/internal/connector/spool"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const rowDigestBytes = 16

// Position is how far a source has been read. More rows may still come with the last cursor value, so it also
// identifies the rows with that value that have been read.
type Position struct {
	Table  string `json:"table,omitempty"`
	Cursor string `json:"cursor"`
	// Value is "" until there has been a row.
	Value string `json:"value"`
	// Seen holds a digest of the Identity columns of each row with that value.
	Identity []string `json:"identity"`
	Seen     []byte   `json:"seen"`
}

// findCursor finds the cursor's column. It accepts only types whose values are equal exactly if their texts are.
func (r *Reader) findCursor() error {
	if r.source.Cursor == "" {
		return nil
	}
	found, err := r.positions([]string{r.source.Cursor})
	if err != nil {
		return err
	}
	c := r.Columns[found[0]]
	r.cursor = found[0]
	r.cursorType = c.Type
	if !isTemporal(c.Type) && c.Type != "INTEGER" && c.Type != "BIGINT" && !strings.HasPrefix(c.Type, "DECIMAL") {
		return fault.Invalidf(
			"the cursor %s is %s; choose an integer, a decimal, a date or a timestamp that grows with each new row",
			c.Name,
			c.Type,
		)
	}
	if r.source.Lag > 0 && !isTemporal(c.Type) {
		return fault.Invalidf(
			"cursor_lag needs a date or a timestamp, and the cursor %s is %s; remove it, or choose another cursor",
			c.Name,
			c.Type,
		)
	}
	return nil
}

func (r *Reader) quotedCursor() string { return r.conn.quote(r.Columns[r.cursor].Name) }

// placeholderYear is the first year that is taken to mean "never", as in 2999-12-31 and 9999-12-31.
const placeholderYear = 2999

const endlessValue = "infinity, NaN or a date such as 9999-12-31"

// isEndless reports whether a cursor value lies above all that real rows will have.
func (r *Reader) isEndless(value string) bool {
	if !isTemporal(r.cursorType) {
		return value == "NaN"
	}
	return value == "infinity" || yearOf(value) >= placeholderYear
}

// yearOf returns 0 for a year BC, and for -infinity.
func yearOf(value string) int {
	digits, _, _ := strings.Cut(value, "-")
	year, err := strconv.Atoi(digits)
	if err != nil || strings.HasSuffix(value, " BC") {
		return 0
	}
	return year
}

// checkCursor refuses a row whose cursor value would make later loads miss rows.
func (r *Reader) checkCursor(cells [][]byte) error {
	switch {
	case r.cursor < 0:
	case cells[r.cursor] == nil:
		return fault.New(fault.Data, "the cursor %s is NULL in a row, which a later load would never find; "+
			"fill it, or use coalesce in a query", r.source.Cursor)
	case r.source.Incremental && r.isEndless(string(cells[r.cursor])):
		return fault.New(fault.Data, "the cursor %s is %s in a row, after which no later row would be loaded; "+
			"correct the row, or leave it out in a query", r.source.Cursor, endlessValue)
	}
	return nil
}

// noteFuture warns of a position that lies in the future in every time zone.
func (r *Reader) noteFuture(p *Position) {
	if p == nil || !r.source.Incremental || !isTemporal(r.cursorType) || yearOf(p.Value) == 0 {
		return
	}
	const latestZone = 14 * time.Hour
	if p.Value > time.Now().UTC().Add(latestZone).Format(time.DateTime) {
		r.Notes = append(
			r.Notes,
			fmt.Sprintf("the last value of the cursor %s lies in the future, and new rows below it are not loaded; "+
				"correct the row or set `cursor_lag`, and run the step once with `mode: overwrite`", r.source.Cursor),
		)
	}
}

// clauses returns the WHERE and ORDER BY for the rows that meet the conditions, any of which may be "". It also selects
// the rows that checkCursor refuses, so that they are not skipped silently.
func (r *Reader) clauses(conditions ...string) string {
	if r.cursor < 0 {
		return ""
	}
	cursor := r.quotedCursor()
	conditions = slices.DeleteFunc(conditions, func(condition string) bool { return condition == "" })
	if len(conditions) == 0 {
		return " ORDER BY " + cursor
	}
	refused := cursor + " IS NULL"
	if r.source.Lag > 0 && r.source.Incremental {
		refused += fmt.Sprintf(" OR %s >= '%d-01-01'", cursor, placeholderYear)
	}
	return " WHERE " + strings.Join(conditions, " AND ") + " OR " + refused + " ORDER BY " + cursor
}

// progress tracks the position while rows arrive in the order of their cursor.
type progress struct {
	// onwards is the SQL condition for the rows from the last position on, or "".
	onwards string
	cursor  int
	// seen counts the rows that were read at the last position, by the digest of their identity columns.
	seen map[[rowDigestBytes]byte]int
	// lastIdentity and identity are the indexes of the identity columns, in the last load and in this one.
	lastIdentity, identity []int
	next                   *Position // what Read returns: the last position until a row has come, and then fresh
	begun                  bool
	fresh                  Position // the position that this load's rows have reached
}

var cursorValue = regexp.MustCompile(`^[-+:. 0-9A-Za-z]+$`)

// track starts to track progress from a position, which may be nil. If the position no longer fits the source, a merge
// starts from the beginning, and any other load fails.
func (r *Reader) track(after *Position, merge bool) (*progress, error) {
	if r.cursor < 0 {
		return &progress{}, nil
	}
	name := r.Columns[r.cursor].Name
	p := &progress{cursor: r.cursor, fresh: Position{Table: r.source.Table, Cursor: name, Identity: r.names()}}
	if !merge && len(r.source.PrimaryKey) > 0 {
		p.fresh.Identity = append([]string{name}, r.source.PrimaryKey...)
	}
	p.identity, _ = r.positions(p.fresh.Identity) // Open has found them
	p.next = &p.fresh
	if after == nil || after.Value == "" {
		return p, nil
	}
	if after.Table != r.source.Table || after.Cursor != name || !cursorValue.MatchString(after.Value) {
		if merge {
			return p, nil
		}
		return nil, fault.Invalidf(
			"the rows so far were read from %s by the cursor %s, so going on could lose or double some; "+
				"change that back, or run the step once with `mode: overwrite`",
			cmp.Or(after.Table, "a query"),
			after.Cursor,
		)
	}
	if r.isEndless(after.Value) {
		if merge {
			return p, nil
		}
		return nil, fault.New(fault.Data, "an earlier load ended where the cursor %s is %s, so it finds no later row; "+
			"correct that row, and run the step once with `mode: overwrite`", name, endlessValue)
	}
	// A number is not quoted, since MySQL would compare it with a text as a double.
	value := after.Value
	if isTemporal(r.cursorType) {
		value = sqltext.String(value)
	}
	p.next = after
	p.onwards = r.quotedCursor() + " >= " + value
	if merge && !slices.Equal(after.Identity, p.fresh.Identity) {
		return p, nil // merging a row again does no harm
	}
	var err error
	if p.lastIdentity, err = r.positions(after.Identity); err != nil {
		return nil, fmt.Errorf(
			"%w; it told the last rows apart, so bring it back, or run the step once with `mode: overwrite`",
			err,
		)
	}
	p.seen = map[[rowDigestBytes]byte]int{}
	for digest := range slices.Chunk(after.Seen, rowDigestBytes) {
		p.seen[[rowDigestBytes]byte(digest)]++
	}
	return p, nil
}

// advance moves the position to a row, and reports whether the row is new.
func (p *progress) advance(cells [][]byte) bool {
	if value := cells[p.cursor]; !p.begun || string(value) != p.fresh.Value {
		p.begun = true
		p.next = &p.fresh
		p.fresh.Value = string(value)
		p.fresh.Seen = p.fresh.Seen[:0]
	}
	digest := digestOf(cells, p.identity)
	p.fresh.Seen = append(p.fresh.Seen, digest[:]...)
	if len(p.seen) == 0 {
		return true
	}
	digest = digestOf(cells, p.lastIdentity)
	if p.seen[digest] == 0 {
		return true
	}
	p.seen[digest]--
	if p.seen[digest] == 0 {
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
