package spark

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/spark/render"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// Options says what a session sees. Of the embedded engine's options, it uses Inputs, Protected and PseudonymKeys.
type Options struct {
	engine.Options
	// Client is nil for a dry run, which renders every statement and runs none. The session closes it.
	Client *Client
	Store  storage.Store
	// Scratch is a new folder in a protected area, for all that Spark writes.
	Scratch string
	// Probe makes Open check that Spark encrypts what it writes there.
	Probe bool
}

// Session takes statements in DuckDB's dialect. A planner binds each against empty tables, and Spark runs what is
// rendered from that.
type Session struct {
	Options
	planner *engine.Planner
	tables  map[string]*sparkTable
	views   map[string]string // the SELECT of each temporary view, in DuckDB's dialect
	keys    map[string]string
	// constants holds what has been computed, so that now() is one time throughout a step.
	constants map[string]string
	names     int
}

// sparkTable is a table as Spark sees it: the union of some SELECTs.
type sparkTable struct {
	columns []catalog.Column
	parts   []string
	// The rows of a temporary table are in folders of files, and in literals, which are SELECTs in DuckDB's dialect.
	folders, literals []string
}

// Open starts a session in which each input is the relation zone.table.
func Open(ctx context.Context, o Options) (s *Session, err error) {
	s = &Session{
		Options:   o,
		tables:    map[string]*sparkTable{},
		views:     map[string]string{},
		keys:      map[string]string{},
		constants: map[string]string{},
	}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Session) start(ctx context.Context) (err error) {
	if s.planner, err = engine.NewPlanner(ctx); err != nil {
		return err
	}
	if err := s.encrypt(ctx); err != nil {
		return err
	}
	for _, input := range s.Inputs {
		if err := s.declare(ctx, input); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) declare(ctx context.Context, input engine.Input) error {
	files := s.name("sluice_files.t")
	if input.View == "" {
		locations := make([]string, len(input.Files))
		for i, f := range input.Files {
			locations[i] = f.Location
		}
		if err := s.create(ctx, files, input.Columns); err != nil {
			return err
		}
		if err := s.addFiles(ctx, s.tables[files], input.Columns, locations); err != nil {
			return err
		}
	}
	return s.planner.Define(ctx, input.ViewOver(files))
}

// Close stops running jobs, and removes the scratch folder with all files that no table has adopted.
func (s *Session) Close() (err error) {
	if s.Client != nil {
		err = s.Client.Close()
		err = errors.Join(err, s.Store.RemoveAll(context.Background(), s.Scratch))
	}
	if s.planner != nil {
		err = errors.Join(err, s.planner.Close())
	}
	return err
}

func (s *Session) name(prefix string) string {
	s.names++
	return fmt.Sprint(prefix, s.names)
}

func (s *Session) create(ctx context.Context, name string, columns []catalog.Column) error {
	s.tables[name] = &sparkTable{columns: columns}
	return s.planner.Declare(ctx, name, columns)
}

func (s *Session) table(name string) string {
	t := s.tables[name]
	if len(t.parts) > 0 {
		return strings.Join(t.parts, " UNION ALL ")
	}
	types := make([]string, len(t.columns))
	for i, c := range t.columns {
		types[i] = c.Type
	}
	return render.Empty(types)
}

// render returns Spark's SQL for a SELECT, and whether that reads a table. Only an internal query, one that Sluice has
// built, may use pseudonym keys.
func (s *Session) render(ctx context.Context, query string, internal bool) (sql string, reads bool, err error) {
	plan, _, err := s.planner.Bind(ctx, query)
	if err != nil {
		return "", false, err
	}
	scope := render.Scope{
		Table: func(name string) string {
			reads = true
			return s.table(name)
		},
		Evaluate: func(sql string) (string, bool, error) { return s.evaluate(ctx, sql) },
	}
	var keyErr error
	if internal {
		scope.Keys = func(domain string) string {
			view, err := s.keyRelation(ctx, domain)
			keyErr = errors.Join(keyErr, err)
			return view
		}
	}
	sql, err = render.Query(plan, scope)
	return sql, reads, errors.Join(err, keyErr)
}

func (s *Session) evaluate(ctx context.Context, sql string) (text string, null bool, err error) {
	text, known := s.constants[sql]
	if !known {
		if text, null, err = s.planner.Text(ctx, sql); err == nil && !null {
			s.constants[sql] = text
		}
	}
	return text, null, err
}

// Check refuses a user's SELECT that Spark cannot run with the same meaning.
func (s *Session) Check(ctx context.Context, query string) error {
	_, _, err := s.render(ctx, query, false)
	return err
}

// tempStatement matches the statements with which Sluice keeps intermediate results.
var tempStatement = regexp.MustCompile(
	`(?s)^(CREATE (?:OR REPLACE )?TEMP TABLE|CREATE TEMP VIEW|INSERT INTO) (\w+) (AS )?(.*)$`,
)

// Exec creates or fills a temporary table or view. A table is stored as files, so that a repeated task cannot give
// other rows than were measured.
func (s *Session) Exec(ctx context.Context, statement string) error {
	parts := tempStatement.FindStringSubmatch(statement)
	if parts == nil {
		return errors.New("a statement has no form for Spark; this is a bug in Sluice")
	}
	verb, name, rest := parts[1], "main."+parts[2], parts[4]
	switch {
	case verb == "CREATE TEMP VIEW":
		s.views[name] = rest
		return s.planner.Define(ctx, "CREATE VIEW "+name+" AS "+rest)
	case verb == "INSERT INTO":
		return s.insert(ctx, s.tables[name], rest)
	case parts[3] == "":
		if err := s.planner.Define(ctx, "CREATE OR REPLACE TABLE "+name+" "+rest); err != nil {
			return err
		}
		_, columns, err := s.planner.Bind(ctx, "FROM "+name)
		s.tables[name] = &sparkTable{columns: columns}
		return err
	}
	_, columns, err := s.planner.Bind(ctx, rest)
	if err != nil {
		return err
	}
	// The old table of this name stays until the new one is filled, since the query may read it.
	next := &sparkTable{columns: columns}
	if err := s.insert(ctx, next, rest); err != nil {
		return err
	}
	err = s.create(ctx, name, columns)
	s.tables[name] = next
	return err
}

// typed casts a SELECT's columns by position.
func typed(query string, columns []catalog.Column) string {
	names, casts := make([]string, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		names[i] = render.Column(i)
		casts[i] = fmt.Sprintf("CAST(%s AS %s) AS %s", names[i], c.Type, sqltext.Name(c.Name))
	}
	return fmt.Sprintf(
		"SELECT %s FROM (\n%s\n) AS result(%s)",
		strings.Join(casts, ", "),
		query,
		strings.Join(names, ", "),
	)
}

func (s *Session) insert(ctx context.Context, into *sparkTable, query string) error {
	sql, reads, err := s.render(ctx, typed(query, into.columns), true)
	if err != nil {
		return err
	}
	if !reads && strings.HasPrefix(query, "VALUES") || s.Client == nil {
		into.parts = append(into.parts, "("+sql+")")
		into.literals = append(into.literals, typed(query, into.columns))
		return nil
	}
	folder := s.Scratch + "/" + s.name("rows")
	if _, err := s.save(ctx, relationOf(sql), folder); err != nil {
		return err
	}
	into.folders = append(into.folders, folder)
	return s.addFiles(ctx, into, byPosition(into.columns), []string{folder})
}

// byPosition returns the columns of a temporary table under the names that they have in its files.
func byPosition(columns []catalog.Column) []catalog.Column {
	stored := make([]catalog.Column, len(columns))
	for i, c := range columns {
		stored[i] = catalog.Column{Name: render.Column(i), Type: c.Type}
	}
	return stored
}

// Ints returns the only row of a query of integers, with 0 for NULL.
func (s *Session) Ints(ctx context.Context, query string) ([]int64, error) {
	_, columns, err := s.planner.Bind(ctx, query)
	if err != nil {
		return nil, err
	}
	for i := range columns {
		columns[i] = catalog.Column{Name: render.Column(i), Type: "BIGINT"}
	}
	sql, _, err := s.render(ctx, typed(query, columns), true)
	if err != nil || s.Client == nil {
		return make([]int64, len(columns)), err
	}
	out, err := s.execute(ctx, object{"root": relationOf(sql)})
	if err != nil {
		return nil, err
	}
	if len(out.rows) != 1 {
		return nil, errors.New("a measuring query did not give exactly one row")
	}
	return out.rows[0], nil
}

func (s *Session) execute(ctx context.Context, plan object) (outcome, error) {
	out, err := s.Client.execute(ctx, plan)
	return out, explain(ctx, err, s.Protected)
}
