package engine

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

// Query streams the result of a SELECT: first its columns, then its rows. The callbacks must not use the session.
//
// A value is nil, a bool, an int64 (integers up to BIGINT), a float64, a json.Number (decimals and wider integers),
// a string, a []any or an Object.
func (s *Session) Query(
	ctx context.Context,
	selectSQL string,
	header func([]catalog.Column) error,
	row func([]any) error,
) error {
	columns, err := s.describe(ctx, selectSQL)
	if err != nil {
		return err
	}
	if err := header(columns); err != nil {
		return err
	}
	return s.encodeRows(ctx, selectSQL, columns, func(stream io.Reader) error {
		return DecodeRows(ctx, stream, columns, math.MaxInt, row)
	})
}

// encodeRows gives consume the rows of a SELECT as JSON lines, since the driver holds a whole result in memory and
// lacks several types.
func (s *Session) encodeRows(
	ctx context.Context, selectSQL string, columns []catalog.Column, consume func(io.Reader) error,
) error {
	types, err := typesOf(columns)
	if err != nil {
		return err
	}
	selected := make([]string, len(types))
	for i, t := range types {
		selected[i] = asTexts(positionName(i), t, 0)
	}
	query := "SELECT " + jsonArray(selected) + " AS texts FROM " + byPosition(selectSQL, len(columns))
	return s.copyOut(ctx, query, "FORMAT json", consume)
}

var errLongRow = fault.New(
	fault.Limit,
	"%w; select less of it, or fetch a blob with `sluice blob`",
	contract.ErrLongRow,
)

// DecodeRows reads the rows that a session has encoded as JSON lines. It fails on a line longer than maxRowBytes.
func DecodeRows(
	ctx context.Context, stream io.Reader, columns []catalog.Column, maxRowBytes int, row func([]any) error,
) error {
	types, err := typesOf(columns)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxRowBytes)
	for ctx.Err() == nil && lines.Scan() {
		// Each line is {"texts":[...]}, and decoding the array alone is quicker.
		array := bytes.TrimSuffix(bytes.TrimPrefix(lines.Bytes(), []byte(`{"texts":`)), []byte("}"))
		var decoded any
		err := json.Unmarshal(array, &decoded, jsontext.AllowInvalidUTF8(true))
		values, _ := decoded.([]any)
		if err != nil || len(values) != len(types) {
			return errors.New("the engine's result broke off")
		}
		for i, texts := range values {
			values[i] = fromTexts(texts, types[i])
		}
		if err := row(values); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errLongRow
	}
	return errors.Join(ctx.Err(), lines.Err())
}

func typesOf(columns []catalog.Column) (types []coltype.Type, err error) {
	types = make([]coltype.Type, len(columns))
	for i, column := range columns {
		if types[i], err = coltype.Parse(column.Type); err != nil {
			return nil, err
		}
	}
	return types, nil
}

func (s *Session) describe(ctx context.Context, selectSQL string) (columns []catalog.Column, err error) {
	err = s.run(ctx, selectSQL, func() error {
		columns, err = s.duck.describe(ctx, selectSQL)
		return err
	})
	return columns, err
}

func jsonArray(exprs []string) string { return "json_array(" + strings.Join(exprs, ", ") + ")" }
