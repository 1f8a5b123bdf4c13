package pgwire

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/pgwire/dialect"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
	"github.com/sluice-data/sluice/internal/pgwire/values"
)

// inferParameters finds the types of the parameters that the client has left open.
func (c *conn) inferParameters(ctx context.Context, s *prepared) error {
	if s.isInferred || !slices.ContainsFunc(s.parameters, parameter.isOpen) {
		return nil
	}
	// The engine gets only the open ones, numbered without gaps.
	var open []*parameter
	fillings := make([]string, len(s.parameters))
	for i := range s.parameters {
		p := &s.parameters[i]
		fillings[i] = zeroOf(p.actual)
		if p.isOpen() {
			open = append(open, p)
			fillings[i] = "$" + strconv.Itoa(len(open))
		}
	}
	sql, err := c.fill(s.sql, fillings)
	if err != nil {
		return err
	}
	query, err := c.translate(sql, c.tablesOnce(ctx))
	if err != nil {
		return err
	}
	types := make([]values.Type, len(open))
	if query.ReadsCatalog {
		for i, p := range open {
			types[i] = p.GuessedInCatalog
		}
	} else if err := c.askForTypes(ctx, query.SQL, types); err != nil {
		return err
	}
	for i, p := range open {
		p.actual = cmp.Or(types[i], p.Guessed)
	}
	s.isInferred = true
	return nil
}

// askForTypes fills in the types that the engine can tell, from the query itself or else from a probe.
func (c *conn) askForTypes(ctx context.Context, sql string, types []values.Type) error {
	ask := func(probe dialect.Probe) error {
		duckTypes, err := c.session.ParameterTypes(ctx, probe.SQL)
		for i, duckType := range duckTypes[:min(len(duckTypes), len(types))] {
			if duckType == "" || types[i].Known() {
				continue
			}
			if probe.IsArray[i+1] {
				duckType += "[]"
			}
			types[i] = values.Of(duckType)
		}
		return err
	}
	if err := ask(dialect.Probe{SQL: sql}); err != nil || !slices.Contains(types, values.Type{}) {
		return err
	}
	probe, differs := c.probe(sql)
	if !differs {
		return nil
	}
	// A probe may be invalid where the query is not.
	if err := ask(probe); fault.KindOf(err) != fault.Invalid {
		return err
	}
	return nil
}

func (c *conn) fill(sql string, fillings []string) (string, error) {
	defer c.turnToParse(len(sql))()
	return dialect.Fill(sql, fillings)
}

func (c *conn) probe(sql string) (dialect.Probe, bool) {
	defer c.turnToParse(len(sql))()
	return dialect.NewProbe(sql)
}

// inferColumns finds the columns of a statement whose parameters have no values yet.
func (c *conn) inferColumns(ctx context.Context, s *prepared) (err error) {
	_, isQuery := s.statement.(statement.Query)
	switch {
	case !returnsRows(s.statement):
		return nil
	case !isQuery:
		p := &portal{statement: s.statement}
		err = c.open(ctx, p)
		s.columns = p.columns
		return err
	case s.columns != nil:
		return c.session.Check(ctx)
	}
	s.columns, err = c.describeWith(ctx, s, nullOf)
	if fault.KindOf(err) != fault.Invalid || len(s.parameters) == 0 {
		return err
	}
	// Some functions refuse a NULL, as round(x, $1) does. Their result's scale depends on the value, and is left open.
	s.columns, err = c.describeWith(ctx, s, zeroOf)
	for i := range s.columns {
		s.columns[i].Precision = 0
	}
	return err
}

func nullOf(t values.Type) string { return cmp.Or(t, values.ByName("text")).Placeholder() }

// zeroOf gives a string for a parameter without a type, as its value will be, which DuckDB converts as it needs.
func zeroOf(t values.Type) string {
	if t.Known() && (t.Category != "N" || t.IsArray) {
		return t.Placeholder()
	}
	zero, _ := t.Literal([]byte("0"), false) // it is valid as any number
	return zero
}

func (c *conn) describeWith(ctx context.Context, s *prepared, standIn func(values.Type) string) ([]column, error) {
	standIns := make([]string, len(s.parameters))
	for i, p := range s.parameters {
		standIns[i] = standIn(p.actual)
	}
	sql, err := c.fill(s.sql, standIns)
	if err != nil {
		return nil, err
	}
	return c.describe(ctx, sql)
}
