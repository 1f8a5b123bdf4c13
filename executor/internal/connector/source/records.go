package source

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-data/sluice/executor/internal/connector/jsonnumber"
	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// records yields the objects of a JSON file, each as one cell. It is for files that DuckDB cannot read faithfully:
// those that are not in UTF-8, and those with numbers that must keep their spelling.
type records struct {
	*grid.Text
	decoder *jsontext.Decoder
	numbers jsonnumber.Quoter
	count   int
}

func openRecords(ctx context.Context, f File, encoding string, surveyed *shape) (rows, error) {
	text, err := f.grid().Open(ctx, encoding)
	if err != nil {
		return nil, err
	}
	r := &records{Text: text, decoder: jsontext.NewDecoder(text)}
	r.numbers.Wanted = func(at jsontext.Pointer, _ []byte) bool {
		s := surveyed.at(at)
		return s != nil && s.verbatim
	}
	if r.decoder.PeekKind() == '[' {
		_, _ = r.decoder.ReadToken() // a failure recurs in Next
	}
	return r, nil
}

func (r *records) Next() ([]string, int, error) {
	if r.decoder.PeekKind() == ']' {
		return nil, 0, io.EOF
	}
	value, err := r.decoder.ReadValue()
	if err != nil && !errors.Is(err, io.EOF) {
		err = errors.New("a JSON file changed while it was read")
	}
	if quoted := r.numbers.Quote(value); quoted != nil {
		value = quoted
	}
	r.count++
	return []string{string(value)}, r.count, err
}

// unpacking is SQL that turns a record into its inputs.
func unpacking(inputs []input) (string, error) {
	members := make([]string, len(inputs))
	for i, from := range inputs {
		name, errName := json.Marshal(from.name)
		dataType, errType := json.Marshal(from.dataType)
		if err := errors.Join(errName, errType); err != nil {
			return "", err
		}
		members[i] = string(name) + ":" + string(dataType)
	}
	return "unnest(json_transform(c0, " + sqltext.String("{"+strings.Join(members, ",")+"}") + "))", nil
}
