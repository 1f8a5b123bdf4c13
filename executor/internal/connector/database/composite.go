package database

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// CompositeKey is a column that a Reader adds, which joins the values of other columns as 7/42. Subjects and
// references are single columns, so only in this form can a key of several columns be one.
type CompositeKey struct {
	Name    string
	Columns []string
}

// addCompositeKeys adds the source's composite keys after the server's columns.
func (r *Reader) addCompositeKeys() error {
	var added []catalog.Column
	for _, key := range r.source.CompositeKeys {
		if slices.ContainsFunc(r.names(), func(name string) bool { return strings.EqualFold(name, key.Name) }) {
			return fault.Invalidf("%s has a column %s already; give the composite key another name",
				r.conn.Place(r.source.Table), key.Name)
		}
		parts, err := r.positions(key.Columns)
		if err != nil {
			return err
		}
		r.keyParts = append(r.keyParts, parts)
		added = append(added, catalog.Column{Name: key.Name, Type: "VARCHAR"})
	}
	r.Columns = append(r.Columns, added...)
	return nil
}

// withCompositeKeys returns the cells of a row from the server, followed by those of the composite keys.
func (r *Reader) withCompositeKeys(cells [][]byte) [][]byte {
	row := slices.Clip(cells)
	for _, parts := range r.keyParts {
		row = append(row, r.joinKey(cells, parts))
	}
	return row
}

var keyEscapes = strings.NewReplacer("%", "%25", "/", "%2F")

// joinKey returns NULL if any part is NULL, since such a foreign key refers to nothing.
func (r *Reader) joinKey(cells [][]byte, parts []int) []byte {
	texts := make([]string, len(parts))
	for i, position := range parts {
		cell := cells[position]
		switch {
		case cell == nil:
			return nil
		case r.Columns[position].Type == "BLOB":
			texts[i] = hex.EncodeToString(cell)
		default:
			texts[i] = keyEscapes.Replace(string(bytes.TrimRight(cell, " "))) // a CHAR is padded
		}
	}
	return []byte(strings.Join(texts, "/"))
}
