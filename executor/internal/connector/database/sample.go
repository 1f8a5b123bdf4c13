package database

import (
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
	limited, cancel := context.WithTimeout(ctx, sampleDeadline)
	defer cancel()
	rows, readErr := c.readSample(limited, r)
	if err := c.exec(limited, "ROLLBACK"); err != nil {
		if err := c.reconnect(ctx); err != nil {
			return Sample{}, err
		}
	}
	if readErr != nil {
		return Sample{Failure: c.failed("sample "+r.FullName().String(), readErr).Error()}, ctx.Err()
	}
	return Sample{Rows: rows}, nil
}

func (c *Conn) readSample(ctx context.Context, r Relation) (rows [][]string, err error) {
	if err := c.begin(ctx, true); err != nil {
		return nil, err
	}
	for _, statement := range c.limitWaiting() {
		if err := c.exec(ctx, statement); err != nil {
			return nil, err
		}
	}
	selected := make([]string, len(r.Columns))
	for i, column := range r.Columns {
		selected[i] = c.sampleCell(column)
	}
	table := c.quote(r.Schema) + "." + c.quote(r.Name)
	query := fmt.Sprintf("SELECT %s FROM %s LIMIT %d", strings.Join(selected, ", "), table, sampleRows)
	size := 0
	err = c.each(ctx, query, func(cells [][]byte) error {
		for _, cell := range cells {
			size += len(cell)
		}
		if size <= sampleBytes { // an error here would cost the connection
			rows = append(rows, asText(cells))
		}
		return nil
	})
	return rows, err
}

func (c *Conn) reconnect(ctx context.Context) error {
	fresh, err := Connect(ctx, c.variable)
	if err != nil {
		return err
	}
	c.Close()
	*c = *fresh
	return nil
}
