// Package rowjson writes the rows of a query as JSON objects whose keys keep their order.
package rowjson

import (
	"bytes"
	"encoding/json"

	"github.com/sluice-data/sluice/catalog"
)

// Value encodes a value as compact JSON, without escaping <, > and &.
func Value(value any) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}

// Encoder encodes the rows of one result. It holds the column names, already encoded.
type Encoder [][]byte

// NewEncoder returns the encoder for rows with these columns.
func NewEncoder(columns []catalog.Column) Encoder {
	keys := make(Encoder, len(columns))
	for i, column := range columns {
		keys[i], _ = Value(column.Name) // strings always encode
	}
	return keys
}

// Row encodes one row.
func (e Encoder) Row(values []any) (json.RawMessage, error) {
	row := []byte{'{'}
	for i, value := range values {
		encoded, err := Value(value)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			row = append(row, ", "...)
		}
		row = append(row, e[i]...)
		row = append(row, ": "...)
		row = append(row, encoded...)
	}
	return append(row, '}'), nil
}
