package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/dustin/go-humanize"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// Planner parses and binds SQL against empty tables. It is not safe for concurrent use.
type Planner struct {
	duck   *instance
	memory int64
	// zones are the schemas that Declare has made, and scratchTables the tables that DeclareScratch has.
	zones, scratchTables map[string]bool
	// declared has the definition of each table that Declare has made, which need not be made again.
	declared map[string]string
	// hasUser is set by DeclareUser.
	hasUser bool
	// hasDefinitions is set by Define. Dropping the zones may not remove what it made, so the instance is not reused.
	hasDefinitions bool

	trees      memo[json.RawMessage]
	tokens     memo[[]token]
	maskedSQL  memo[[]string]
	boundPlans memo[boundPlan]
}

// idlePlanners has the emptied instances of closed planners. Starting DuckDB takes longer than planning most queries.
// A session's instance never comes here, since it has held rows and keys.
var idlePlanners = make(chan *instance, 4)

// NewPlanner returns a planner that knows no table yet.
func NewPlanner(ctx context.Context) (*Planner, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case duck := <-idlePlanners:
		return plannerOn(duck), nil
	default:
	}
	withoutKeys := &pseudonymizer{failure: &functionFailure{}}
	duck, err := startInstance(ctx, withoutKeys, "", "threads = 1", "delim_join_as_cte = false")
	if err != nil {
		return nil, err
	}
	return plannerOn(duck), nil
}

func plannerOn(duck *instance) *Planner {
	return &Planner{
		duck:          duck,
		zones:         map[string]bool{},
		scratchTables: map[string]bool{},
		declared:      map[string]string{},
	}
}

// Close frees the planner, which must not be used afterwards.
func (p *Planner) Close() error {
	if p.duck == nil {
		return nil
	}
	reusable := !p.hasDefinitions && p.dropDeclared() == nil
	duck := p.duck
	p.duck = nil
	if reusable {
		select {
		case idlePlanners <- duck:
			return nil
		default:
		}
	}
	return duck.close()
}

// dropDeclared removes all that was declared. It always runs a statement, so that a broken instance is noticed.
func (p *Planner) dropDeclared() error {
	statements := "SELECT 1"
	for zone := range p.zones {
		statements += "; DROP SCHEMA " + sqltext.Name(zone) + " CASCADE"
	}
	for name := range p.scratchTables {
		statements += "; DROP TABLE IF EXISTS " + sqltext.Name(name)
	}
	if p.hasUser {
		statements += "; DROP MACRO IF EXISTS user_attribute"
	}
	return p.duck.exec(context.Background(), statements)
}

// Declare creates or replaces the empty table "zone.table".
func (p *Planner) Declare(ctx context.Context, table string, columns []catalog.Column) error {
	zone, _, _ := strings.Cut(table, ".")
	p.zones[zone] = true
	create := "CREATE OR REPLACE TABLE " + sqltext.Table(table) + " (" + columnDefinitions(columns) + ")"
	key := foldName(table)
	if p.declared[key] == create {
		return nil
	}
	delete(p.declared, key)
	if err := p.duck.exec(ctx, createZone(table)+create); err != nil {
		return fmt.Errorf("declaring %s: %w", table, planningError(ctx, err))
	}
	p.declared[key] = create
	return nil
}

// Declared returns how many tables the planner knows.
func (p *Planner) Declared() int { return len(p.declared) }

// Define runs one of Sluice's own statements that creates a view or a table.
func (p *Planner) Define(ctx context.Context, statement string) error {
	p.hasDefinitions = true
	// The statement may replace a declared table.
	clear(p.declared)
	p.boundPlans = memo[boundPlan]{}
	return planningError(ctx, p.duck.exec(ctx, statement))
}

// Text computes an expression of constants whose type is VARCHAR.
func (p *Planner) Text(ctx context.Context, expr string) (text string, null bool, err error) {
	var result *string
	if err := p.duck.conn.QueryRowContext(ctx, "SELECT "+expr).Scan(&result); err != nil || result == nil {
		return "", true, err
	}
	return *result, false, nil
}

// Memory returns how many bytes a step may use: 70% of the memory of the machine or container. The rest is left for
// what DuckDB does not count.
func (p *Planner) Memory(ctx context.Context) (int64, error) {
	if p.memory > 0 {
		return p.memory, nil
	}
	defaultLimit, _, err := p.Text(ctx, "current_setting('memory_limit')") // 80% of all memory
	if err != nil {
		return 0, err
	}
	size, err := humanize.ParseBytes(defaultLimit)
	if err != nil {
		return 0, err
	}
	p.memory = int64(size) / 8 * 7
	return p.memory, nil
}

// Bind returns the unoptimized bound plan of a SELECT, as JSON, and the columns of its result.
// It does not judge what the SELECT uses: Parse does.
func (p *Planner) Bind(ctx context.Context, sql string) (plan []byte, columns []catalog.Column, err error) {
	if _, err := p.syntaxTree(ctx, sql); err != nil {
		return nil, nil, err
	}
	if strings.Contains(sql, ";") {
		tokens, err := p.tokenize(ctx, sql)
		if err != nil {
			return nil, nil, err
		}
		sql = withoutTerminators(sql, tokens)
	}
	return p.bindParsed(ctx, sql)
}

// bindParsed is like Bind, for the SQL of a Statement.
func (p *Planner) bindParsed(ctx context.Context, sql string) (plan []byte, columns []catalog.Column, err error) {
	if plan, err = p.serialize(ctx, "json_serialize_plan($1::VARCHAR, optimize := false)", sql); err != nil {
		return nil, nil, err
	}
	if columns, err = p.duck.describe(ctx, sql); err != nil {
		return nil, nil, planningError(ctx, err)
	}
	return plan, columns, nil
}

// TypeOf returns the type of one expression over the columns.
func (p *Planner) TypeOf(ctx context.Context, expr string, columns []catalog.Column) (string, error) {
	sql := "SELECT " + parenthesize(expr)
	if len(columns) > 0 {
		sql += " FROM (SELECT " + joinColumns(columns, nullColumn) + ")"
	}
	if _, err := p.syntaxTree(ctx, sql); err != nil {
		return "", err
	}
	result, err := p.duck.describe(ctx, sql)
	if err != nil {
		return "", planningError(ctx, err)
	}
	if len(result) != 1 {
		return "", fault.Invalidf("%s gives %d columns; write an expression that gives one", expr, len(result))
	}
	return result[0].Type, nil
}

func nullColumn(name, duckType string) string { return "CAST(NULL AS " + duckType + ") AS " + name }

// serialize calls one of DuckDB's json_serialize functions, which report errors in their result.
func (p *Planner) serialize(ctx context.Context, call, sql string) ([]byte, error) {
	if strings.ContainsRune(sql, 0) || !utf8.ValidString(sql) {
		return nil, fault.Invalidf("the SQL has a NUL byte or is not UTF-8; save it as UTF-8 text")
	}
	statement, err := p.duck.prepared(ctx, "SELECT "+call+"::VARCHAR")
	if err != nil {
		return nil, planningError(ctx, err)
	}
	var result []byte
	if err := statement.QueryRowContext(ctx, sql).Scan(&result); err != nil {
		return nil, planningError(ctx, err)
	}
	var outcome struct {
		Message  string `json:"error_message"`
		Position string `json:"position"`
	}
	// Only a failure is decoded, since a plan may hold numbers such as NaN that are not JSON.
	if strings.HasPrefix(string(result), `{"error":false`) {
		return result, nil
	}
	if err := json.Unmarshal(result, &outcome); err != nil {
		return nil, fmt.Errorf("reading the engine's analysis: %w", err)
	}
	// DuckDB has no error code for this case.
	if strings.HasPrefix(outcome.Message, "Only SELECT statements") {
		return nil, p.notASelect(ctx, sql)
	}
	return nil, atPosition(fault.Invalidf("%s", outcome.Message), sql, outcome.Position)
}

func planningError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if duckErr, ok := errors.AsType[*duckdb.Error](err); ok {
		return fault.Invalidf("%s", withoutExcerpt(duckErr.Msg))
	}
	return err
}

// withoutExcerpt drops the excerpt of the statement from DuckDB's message, since it shows SQL that Sluice generated.
func withoutExcerpt(message string) string {
	message, _, _ = strings.Cut(message, "\nLINE ")
	return strings.TrimSpace(message)
}
