package api

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/rowjson"
)

const maxResultBytes = 64 << 20

type queryRequest struct {
	SQL     string `json:"sql" minLength:"1" doc:"One SELECT, in DuckDB's dialect"`
	MaxRows int    `json:"max_rows,omitempty" minimum:"1" doc:"The default, and the most, is the server's limit"`
}

type resultColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type queryResult struct {
	Columns   []resultColumn    `json:"columns"`
	Rows      []json.RawMessage `json:"rows" doc:"Objects, with their keys in the order of the columns"`
	Truncated bool              `json:"truncated" doc:"The result has more rows than the limits let through"`

	encoder        rowjson.Encoder
	maxRows, bytes int
}

var errEnough = errors.New("the result is as long as it may be")

func (q *queryResult) Header(columns []catalog.Column) error {
	for _, c := range columns {
		q.Columns = append(q.Columns, resultColumn{c.Name, c.Type})
	}
	q.encoder = rowjson.NewEncoder(columns)
	return nil
}

func (q *queryResult) Row(values []any) error {
	row, err := q.encoder.Row(values)
	if q.bytes += len(row); len(q.Rows) == q.maxRows || q.bytes > maxResultBytes {
		q.Truncated = true
		return errEnough
	}
	q.Rows = append(q.Rows, row)
	return err
}

func routeQuery(r router) {
	handle(
		r,
		"POST /query",
		"query: Run one SELECT over the tables that the caller may read",
		func(c call, in *struct{ Body queryRequest }) (queryResult, error) {
			return withEngine(r.server, c, func(c call) (queryResult, error) {
				result := queryResult{Rows: []json.RawMessage{}, maxRows: r.QueryRows}
				if in.Body.MaxRows > 0 {
					result.maxRows = min(in.Body.MaxRows, r.QueryRows)
				}
				err := c.project.Query(c.ctx, c.who, in.Body.SQL, &result)
				if errors.Is(err, errEnough) {
					err = nil
				}
				return result, err
			})
		},
	)
}

// withEngine has a request wait its turn for a DuckDB, and then holds it to the time limit.
func withEngine[T any](s *server, c call, do func(call) (T, error)) (result T, err error) {
	select {
	case s.engines <- struct{}{}:
		defer func() { <-s.engines }()
	case <-c.ctx.Done():
		return result, c.ctx.Err()
	}
	ctx, cancel := context.WithTimeout(c.ctx, s.QueryTimeout)
	defer cancel()
	c.ctx = ctx
	if result, err = do(c); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fault.New(
			fault.Limit,
			"this took over %v, the server's limit; ask for less, or make it a step",
			s.QueryTimeout,
		)
	}
	return result, err
}
