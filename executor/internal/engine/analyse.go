package engine

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
)

// Binding is a statement that has passed Parse, with the tables that it reads.
type Binding struct {
	SQL string
	// Tables has the columns of each table, under each name that the SQL has for it.
	Tables map[string][]catalog.Column
	// Relations has the tables' labels, under the names that lineage is to use.
	Relations map[string]catalog.Relation
}

// Bound has the columns of a statement's result, and their lineage.
type Bound struct {
	Columns  []catalog.Column
	Analysis lineage.Analysis
}

// Analyse binds a statement, and traces its plan.
func (p *Planner) Analyse(ctx context.Context, b Binding) (Bound, error) {
	if err := p.declareAll(ctx, b); err != nil {
		return Bound{}, err
	}
	plan, err := p.bindDeclared(ctx, b)
	if err != nil {
		return Bound{}, err
	}
	columns := slices.Clone(plan.columns)
	analysis, err := lineage.Trace(plan.json, b.Relations)
	if err != nil {
		return Bound{}, err
	}
	if len(analysis.Outputs) != len(columns) {
		return Bound{}, fault.Invalidf("the lineage of this query cannot be traced, " +
			"since its plan and its result differ in width; write it another way")
	}
	return Bound{Columns: columns, Analysis: analysis}, nil
}

// boundPlan is what DuckDB makes of a statement and its tables' names and types. Labels have no part in it.
type boundPlan struct {
	json    []byte
	columns []catalog.Column
}

// bindDeclared binds a statement whose tables have been declared.
func (p *Planner) bindDeclared(ctx context.Context, b Binding) (boundPlan, error) {
	question := []string{b.SQL}
	for _, name := range slices.Sorted(maps.Keys(b.Tables)) {
		question = append(question, p.declared[foldName(name)])
	}
	return p.boundPlans.get(strings.Join(question, "\x00"), func() (plan boundPlan, bytes int, err error) {
		plan.json, plan.columns, err = p.bindParsed(ctx, b.SQL)
		return plan, len(plan.json), err
	})
}

func (p *Planner) declareAll(ctx context.Context, b Binding) error {
	for name, columns := range b.Tables {
		if err := p.Declare(ctx, name, columns); err != nil {
			return err
		}
	}
	return nil
}

// ParameterTypes returns the types of a statement's $1, $2 and so on, with "" where it does not imply one.
func (p *Planner) ParameterTypes(ctx context.Context, b Binding) ([]string, error) {
	if err := p.declareAll(ctx, b); err != nil {
		return nil, err
	}
	handle, err := connectionHandle(p.duck.conn)
	if err != nil {
		return nil, err
	}
	// The driver tells only a parameter's kind of type, and not what a list holds.
	var prepared mapping.PreparedStatement
	defer mapping.DestroyPrepare(&prepared)
	if mapping.Prepare(handle, b.SQL, &prepared) == mapping.StateError {
		return nil, fault.Invalidf("%s", withoutExcerpt(mapping.PrepareError(prepared)))
	}
	var types []string
	for i := range mapping.NParams(prepared) {
		number, err := strconv.Atoi(mapping.ParameterName(prepared, i+1))
		if err != nil || number < 1 || number > maxParameters {
			return nil, fault.Invalidf("the SQL has a parameter that is not one of $1 to $%d; number it", maxParameters)
		}
		types = append(types, make([]string, max(number-len(types), 0))...)
		logical := mapping.ParamLogicalType(prepared, i+1)
		if logical.Ptr != nil {
			types[number-1] = parameterType(logical)
			mapping.DestroyLogicalType(&logical)
		}
	}
	return types, nil
}

// maxParameters is the most that PostgreSQL's protocol can carry.
const maxParameters = 65535

var parameterTypes = map[mapping.Type]string{
	mapping.TypeBoolean: "BOOLEAN", mapping.TypeTinyInt: "TINYINT", mapping.TypeSmallInt: "SMALLINT",
	mapping.TypeInteger: "INTEGER", mapping.TypeBigInt: "BIGINT", mapping.TypeHugeInt: "HUGEINT",
	mapping.TypeFloat: "FLOAT", mapping.TypeDouble: "DOUBLE", mapping.TypeVarchar: "VARCHAR",
	mapping.TypeBlob: "BLOB", mapping.TypeUUID: "UUID", mapping.TypeDate: "DATE", mapping.TypeTime: "TIME",
	mapping.TypeTimestamp: "TIMESTAMP", mapping.TypeTimestampTZ: "TIMESTAMP WITH TIME ZONE",
	mapping.TypeInterval: "INTERVAL", mapping.TypeUTinyInt: "UTINYINT", mapping.TypeUSmallInt: "USMALLINT",
	mapping.TypeUInteger: "UINTEGER", mapping.TypeUBigInt: "UBIGINT", mapping.TypeUHugeInt: "UHUGEINT",
	mapping.TypeTimestampS: "TIMESTAMP_S", mapping.TypeTimestampMS: "TIMESTAMP_MS",
	mapping.TypeTimestampNS: "TIMESTAMP_NS",
}

func parameterType(logical mapping.LogicalType) string {
	switch kind := mapping.GetTypeId(logical); kind {
	case mapping.TypeDecimal:
		width, scale := mapping.DecimalWidth(logical), mapping.DecimalScale(logical)
		return coltype.Type{Kind: coltype.Decimal, Precision: int(width), Scale: int(scale)}.String()
	case mapping.TypeList:
		item := mapping.ListTypeChildType(logical)
		defer mapping.DestroyLogicalType(&item)
		if itemType := parameterType(item); itemType != "" {
			return itemType + "[]"
		}
		return ""
	default:
		return parameterTypes[kind]
	}
}
