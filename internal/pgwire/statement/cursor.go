package statement

import (
	"math"
	"strconv"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
)

// Declare opens a cursor. With Hold, it outlives its transaction.
type Declare struct {
	Cursor       string
	Query        Query
	Binary, Hold bool
}

// Fetch reads rows from a cursor. With Move, they are only counted.
type Fetch struct {
	Cursor    string
	Direction Direction
	Count     int64
	Move      bool
}

// Direction says what the Count of a Fetch means.
type Direction int

// The directions of a Fetch.
const (
	Forward  Direction = iota // so many rows
	Relative                  // the one row that is so far ahead
	Absolute                  // the row with that number
)

// Close closes a cursor or, without a name, all of them.
type Close struct{ Cursor string }

func (p *parser) declare() Statement {
	declare := Declare{Cursor: p.name()}
	for p.err == nil && !p.accept("cursor") {
		switch {
		case p.accept("binary"):
			declare.Binary = true
		case p.accept("scroll"):
			return p.unsupported("cursors only move forward; leave out SCROLL")
		case p.accept("no", "scroll"), p.acceptAny("insensitive", "asensitive"):
		default:
			p.unexpected()
		}
	}
	p.accept("without", "hold")
	declare.Hold = p.accept("with", "hold")
	p.expect("for")
	inner := queryOrWrite(p.takeRest())
	query, isQuery := inner.(Query)
	if !isQuery {
		return inner
	}
	declare.Query = query
	return declare
}

func (p *parser) fetch(move bool) Statement {
	fetch := Fetch{Count: 1, Move: move}
	switch {
	case len(p.rest) == 1, p.accept("next"):
	case p.accept("first"):
		fetch.Direction = Absolute
	case p.accept("absolute"):
		fetch.Direction, fetch.Count = Absolute, p.count()
	case p.accept("relative"):
		fetch.Direction, fetch.Count = Relative, p.count()
	case p.acceptAny("prior", "last", "backward"):
		return p.unsupported("cursors only move forward; declare the cursor again to start over")
	default:
		p.accept("forward")
		if p.accept("all") {
			fetch.Count = math.MaxInt64
		} else if p.peek().Kind == lex.Number || p.peek().Is("-", "+") {
			fetch.Count = p.count()
		}
	}
	p.acceptAny("from", "in")
	fetch.Cursor = p.name()
	return fetch
}

func (p *parser) count() int64 {
	sign := ""
	if p.peek().Is("-", "+") {
		sign = p.next().Text
	}
	count, err := strconv.ParseInt(sign+p.peek().Text, 10, 64)
	if err != nil {
		p.unexpected()
		return 0
	}
	p.next()
	return count
}
