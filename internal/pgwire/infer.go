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
	implied, err := c.impliedTypes(ctx, s, parameter.isOpen)
	if err != nil {
		return err
	}
	for i, t := range implied {
		s.parameters[i].actual = cmp.Or(t, s.parameters[i].Guessed)
	}
	s.isInferred = true
	return nil
}

// findNumberPlaces marks the text parameters that the query compares with an integer or a decimal.
func (c *conn) findNumberPlaces(ctx context.Context, s *prepared) error {
	if s.knowsNumberPlaces {
		return nil
	}
	implied, err := c.impliedTypes(ctx, s, parameter.isText)
	// The query may be valid only with the types that the client has declared.
	if err != nil && fault.KindOf(err) != fault.Invalid {
		return err
	}
	for i, t := range implied {
		s.parameters[i].isInNumberPlace = t.IsExactNumber()
	}
	s.knowsNumberPlaces = err == nil
	return nil
}

// impliedTypes returns, by index, the type that the query implies for each chosen parameter, or the zero Type.
func (c *conn) impliedTypes(
	ctx context.Context, s *prepared, isChosen func(parameter) bool,
) (map[int]values.Type, error) {
	var chosen []int
	for i, p := range s.parameters {
		if isChosen(p) {
			chosen = append(chosen, i)
		}
	}
	implied, err := c.typesOf(ctx, s, chosen)
	if err != nil {
		return nil, err
	}
	unknown := slices.DeleteFunc(chosen, func(i int) bool { return implied[i].Known() })
	if len(unknown) == 1 {
		return implied, nil
	}
	// DuckDB gives up at a parameter whose type it cannot tell, as in '%' || $1, and then tells none of the later ones.
	const maxAskedAlone = 16
	for _, i := range unknown[:min(len(unknown), maxAskedAlone)] {
		alone, err := c.typesOf(ctx, s, []int{i})
		if err != nil && fault.KindOf(err) != fault.Invalid {
			return nil, err
		}
		implied[i] = alone[i]
	}
	return implied, nil
}

// typesOf asks about the parameters at some indexes. The engine gets only those, numbered without gaps.
func (c *conn) typesOf(ctx context.Context, s *prepared, indexes []int) (map[int]values.Type, error) {
	fillings := make([]dialect.Filling, len(s.parameters))
	for i, p := range s.parameters {
		fillings[i].SQL = p.actual.Placeholder()
		if p.actual.Known() {
			fillings[i].SQL = zeroOf(p.actual)
		}
	}
	for n, i := range indexes {
		fillings[i].SQL = "$" + strconv.Itoa(n+1)
	}
	sql, err := c.fill(s.sql, fillings)
	if err != nil {
		return nil, err
	}
	query, err := c.translate(sql, c.tablesOnce(ctx))
	if err != nil {
		return nil, err
	}
	types := make([]values.Type, len(indexes))
	if query.ReadsCatalog {
		for n, i := range indexes {
			types[n] = s.parameters[i].GuessedInCatalog
		}
	} else if err := c.askForTypes(ctx, query.SQL, types); err != nil {
		return nil, err
	}
	byIndex := map[int]values.Type{}
	for n, i := range indexes {
		byIndex[i] = types[n]
	}
	return byIndex, nil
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

func (c *conn) fill(sql string, fillings []dialect.Filling) (string, error) {
	defer c.lockParsing(len(sql))()
	return dialect.Fill(sql, fillings)
}

func (c *conn) probe(sql string) (dialect.Probe, bool) {
	defer c.lockParsing(len(sql))()
	return dialect.NewProbe(sql)
}

// inferColumns finds the columns of a statement whose parameters have no values yet. It asks the backend each time,
// since the tables or the rules may have changed.
func (c *conn) inferColumns(ctx context.Context, s *prepared) ([]column, error) {
	if !returnsRows(s.statement) {
		return nil, nil
	}
	if _, isQuery := s.statement.(statement.Query); !isQuery {
		p := &portal{statement: s.statement}
		err := c.open(ctx, p)
		return p.columns, err
	}
	scaleDependsOnValues := slices.ContainsFunc(s.parameters, func(p parameter) bool { return p.actual.IsNumeric() })
	columns, err := c.describeWith(ctx, s, nullOf)
	// Some functions refuse a NULL, as round(x, $1) does.
	if fault.KindOf(err) == fault.Invalid && len(s.parameters) > 0 {
		scaleDependsOnValues = true
		columns, err = c.describeWith(ctx, s, zeroOf)
	}
	if scaleDependsOnValues {
		for i := range columns {
			columns[i].Precision = 0
		}
	}
	return columns, err
}

func nullOf(t values.Type) string { return cmp.Or(t, values.ByName("text")).Placeholder() }

// zeroOf returns 0 for a number, and a NULL for any other type. A parameter without a type gets the string '0': its
// value will be a string too, which DuckDB converts as it needs.
func zeroOf(t values.Type) string {
	if t.Known() && (t.Category != "N" || t.IsArray) {
		return t.Placeholder()
	}
	zero, _ := t.Literal([]byte("0"), false) // it is valid as any number
	return zero
}

func (c *conn) describeWith(ctx context.Context, s *prepared, standIn func(values.Type) string) ([]column, error) {
	standIns := make([]dialect.Filling, len(s.parameters))
	for i, p := range s.parameters {
		standIns[i] = dialect.Filling{SQL: standIn(p.actual), Type: p.actual}
	}
	sql, err := c.fill(s.sql, standIns)
	if err != nil {
		return nil, err
	}
	return c.describe(ctx, sql)
}
