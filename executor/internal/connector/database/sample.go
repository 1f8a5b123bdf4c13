package database

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
)

// The limits of a sample. A cell's length is in characters, or for a BLOB in bytes.
const (
	sampleRows        = 1000
	sampleCellLength  = 1000
	sampleBytes       = 32 << 20
	sampleTimeout     = 5 * time.Second
	sampleLockTimeout = time.Second
	// sampleDeadline ends a sample that the server's own timeout has not ended.
	sampleDeadline = 6 * sampleTimeout
)

// Sample is the first rows of a relation. Its values are for the detector only, and must not be stored or shown.
type Sample struct {
	// Rows have a cell for each of the relation's columns: the beginning of the value, or "" for NULL.
	Rows [][]string
	// Whole is set if these are all the rows, and no value was cut.
	Whole bool
	// Failure says why the rows could not be read, and what to do. It names the relation, and quotes no value.
	Failure string
}

// Sample reads the first rows of a relation from the inventory, in a read-only transaction of its own. A relation that
// is slow, locked, broken or not readable gives a sample with a Failure, and the next can be sampled. An error means
// that the server is out of reach. Load nothing over the same connection, since the time limits may stay in force.
func (c *Conn) Sample(ctx context.Context, r Relation) (Sample, error) {
	if len(r.Columns) == 0 {
		return Sample{Failure: fmt.Sprintf("%s has no columns; if it is a view, mend the view", r.FullName())}, nil
	}
	var sample Sample
	failure, err := c.readBriefly(ctx, "sample "+r.FullName().String(), func(ctx context.Context) (err error) {
		sample, err = c.readSample(ctx, r)
		return err
	})
	if failure != nil {
		return Sample{Failure: failure.Error()}, err
	}
	return sample, err
}

func (c *Conn) readSample(ctx context.Context, r Relation) (Sample, error) {
	selected := make([]string, len(r.Columns))
	for i, column := range r.Columns {
		selected[i] = c.sampleCell(column)
	}
	query := fmt.Sprintf("SELECT %s FROM %s LIMIT %d", strings.Join(selected, ", "), c.quoteRelation(r), sampleRows)
	var rows [][]string
	size, longest := 0, 0
	err := c.each(ctx, query, func(cells [][]byte) error {
		for _, cell := range cells {
			size += len(cell)
			longest = max(longest, len(cell))
		}
		if size <= sampleBytes { // an error here would cost the connection
			rows = append(rows, asText(cells))
		}
		return nil
	})
	return Sample{Rows: rows, Whole: len(rows) < sampleRows && longest < sampleCellLength && size <= sampleBytes}, err
}

// readBriefly calls read in a read-only transaction with a sample's time limits. It returns read's error as a failure
// that is safe to show, and leaves the connection ready for the next, or returns an error.
func (c *Conn) readBriefly(ctx context.Context, doing string, read func(context.Context) error) (failure, err error) {
	limited, cancel := context.WithTimeout(ctx, sampleDeadline)
	defer cancel()
	failure = c.begin(limited, true)
	if failure == nil {
		failure = c.exec(limited, c.limitWaiting())
	}
	if failure == nil {
		failure = read(limited)
	}
	if c.exec(limited, "ROLLBACK") != nil {
		err = c.reconnect(ctx)
	}
	return c.failed(doing, failure), cmp.Or(ctx.Err(), err)
}

func (c *Conn) quoteRelation(r Relation) string { return c.quote(r.Schema) + "." + c.quote(r.Name) }

func (c *Conn) reconnect(ctx context.Context) error {
	fresh, err := Connect(ctx, c.variable)
	if err != nil {
		return err
	}
	c.Close()
	*c = *fresh
	return nil
}
