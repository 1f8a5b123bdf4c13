package engine

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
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
	types, selected := make([]coltype.Type, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		if types[i], err = coltype.Parse(column.Type); err != nil {
			return err
		}
		selected[i] = asTexts(positionName(i), types[i], 0)
	}
	if err := header(columns); err != nil {
		return err
	}
	// The driver holds a whole result in memory and lacks several types, so the rows come as JSON lines.
	query := "SELECT " + jsonArray(selected) + " AS texts FROM " + byPosition(selectSQL, len(columns))
	return s.copyOut(ctx, query, "FORMAT json", func(stream io.Reader) error {
		lines := json.NewDecoder(stream)
		for ctx.Err() == nil {
			var line struct{ Texts []any }
			err := lines.Decode(&line)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil || len(line.Texts) != len(types) {
				return errors.New("the engine's result broke off")
			}
			for i, texts := range line.Texts {
				line.Texts[i] = fromTexts(texts, types[i])
			}
			if err := row(line.Texts); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

func (s *Session) describe(ctx context.Context, selectSQL string) (columns []catalog.Column, err error) {
	err = s.run(ctx, selectSQL, func() error {
		columns, err = s.duck.describe(ctx, selectSQL)
		return err
	})
	return columns, err
}

func jsonArray(exprs []string) string { return "json_array(" + strings.Join(exprs, ", ") + ")" }
