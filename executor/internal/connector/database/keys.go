package database

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// ReadKeys visits the values of some columns in all rows, whatever the cursor says, and returns those columns. It sees
// the same snapshot as Read. The cells are valid only during the call.
func (r *Reader) ReadKeys(
	ctx context.Context, names []string, visit func(cells [][]byte) error,
) ([]catalog.Column, error) {
	positions, err := r.positions(names)
	if err != nil {
		return nil, err
	}
	columns := make([]catalog.Column, len(positions))
	for i, position := range positions {
		columns[i] = r.Columns[position]
	}
	adapters := adaptersFor(columns)
	key := make([][]byte, len(positions))
	err = r.conn.each(ctx, r.selectOnly(positions), func(cells [][]byte) error {
		cells = r.withCompositeKeys(cells)
		for i, position := range positions {
			key[i] = cells[position]
		}
		if err := adapt(key, adapters, columns); err != nil {
			return safeError{err}
		}
		if err := visit(key); err != nil {
			return safeError{err}
		}
		return nil
	})
	return columns, r.conn.failed("read the keys of "+cmp.Or(r.source.Table, "the query"), err)
}

// selectOnly returns the source's query with NULL in the place of each column that the ones at some positions do not
// need. So the server sends little, and the cells lie where withCompositeKeys looks for them.
func (r *Reader) selectOnly(positions []int) string {
	onServer := len(r.Columns) - len(r.keyParts)
	selected := slices.Repeat([]string{"NULL"}, onServer)
	for _, position := range positions {
		needed := []int{position}
		if position >= onServer {
			needed = r.keyParts[position-onServer]
		}
		for _, i := range needed {
			selected[i] = r.conn.quote(r.Columns[i].Name)
		}
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM (" + r.query + ") AS keyed"
}
