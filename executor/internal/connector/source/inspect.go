package source

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2" // registers the driver

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/connector/source/usual"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const engineOptions = "?autoinstall_known_extensions=false&autoload_known_extensions=false&temp_directory="

// Options configures an inspection.
type Options struct {
	// Format is csv, xlsx, jsonl, json or parquet; "" goes by the files' extension.
	Format string
	// Dialect is what the user has declared about the files' format.
	dialect.Dialect
	// Earlier is Reading.Learnt of the last load. It decides what the files leave ambiguous.
	Earlier dialect.Dialect
	// Types fixes the DuckDB types of columns, by lower-case name. Absent columns are ignored.
	Types map[string]string
	// Declared marks the entries of Types that a user wrote. Those columns also take forms that a guessed
	// or remembered type must refuse, such as 007 for an integer.
	Declared map[string]bool
	// Named holds the columns that a user has declared in any way, and Before those that the last load found. A header
	// cell or a JSON key that matches one of them is known to be a name, and not data.
	Named  map[string]bool
	Before []catalog.Column
	// Traits are those of the last reading, if this load adds to its rows.
	Traits map[string]Trait
	// MergeKey and OrderBy name a merge's columns, in lower case. An ambiguous type in one of them is an error.
	MergeKey []string
	OrderBy  string
	// Protected keeps the files' values out of Inspect's errors, and out of those that Reading.SQL words itself.
	Protected bool
	// NamesNeedProof keeps text that may be data from becoming the name of a column or a field.
	NamesNeedProof bool
	// Thorough infers types from every row and proves that the reading works.
	Thorough bool
}

// Reading says how to read a source.
type Reading struct {
	// SQL is one SELECT that, after Attach, opens only the files and does no sniffing. It fails rather than alter a
	// value. DuckDB's errors quote the file, so after a failure inspect again with Thorough: that gives either a
	// reading that works or an error that is safe to show.
	SQL     string
	Columns []catalog.Column
	// Discontinued names the columns that earlier files have, and the last one lacks.
	Discontinued []string
	// Notes report the guesses, and quote no value.
	Notes []string
	// Learnt is the dialect that was detected, for Options.Earlier of the next load.
	Learnt dialect.Dialect
	// Traits are by lower-case name, and never nil.
	Traits map[string]Trait
	feeds  feeds
}

// Inspector looks into files with a DuckDB instance of its own. It is safe for concurrent use.
type Inspector struct{ db *sql.DB }

// NewInspector starts an inspector, which the caller closes.
func NewInspector(ctx context.Context) (*Inspector, error) {
	db, err := sql.Open("duckdb", engineOptions)
	if err != nil {
		return nil, fmt.Errorf("start DuckDB: %w", err)
	}
	if err := configure(ctx, db); err != nil {
		return nil, errors.Join(fmt.Errorf("configure DuckDB: %w", err), db.Close())
	}
	return &Inspector{db}, nil
}

func configure(ctx context.Context, db *sql.DB) error {
	const settings = "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL enable_external_file_cache = false"
	if _, err := db.ExecContext(ctx, settings); err != nil {
		return err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	return errors.Join(usual.Register(conn), conn.Close())
}

// Close ends the inspector's DuckDB instance.
func (i *Inspector) Close() error { return i.db.Close() }

// Inspect finds the columns of the files, matched by name, and the SQL that reads them in order.
func (i *Inspector) Inspect(ctx context.Context, files []File, o Options) (Reading, error) {
	var err error
	if o.Dialect, err = dialect.Checked(o.Dialect); err != nil {
		return Reading{}, err
	}
	reading, err := (&inspection{Options: o, ctx: ctx, db: i.db}).run(files)
	if errors.Is(err, errNotDirect) {
		reading, err = (&inspection{Options: o, ctx: ctx, db: i.db, convert: true}).run(files)
	}
	if err != nil && ctx.Err() != nil {
		return Reading{}, ctx.Err()
	}
	return reading, err
}

// inspection is the state of one attempt to work out a Reading.
type inspection struct {
	Options
	ctx         context.Context
	db          *sql.DB
	format      format
	parts       []part
	columns     []column
	feeds       feeds
	convert     bool   // every CSV file goes through a feed, rather than DuckDB's reader
	mustTry     bool   // a type may not fit the sample, so tryReading must run
	separators  string // of all files
	learnt      dialect.Dialect
	fileRemarks remarks
	// shapes holds what the survey of JSON files has found, by lower-case name.
	shapes map[string]*shape
	// declaredNames holds the columns that the user has named, and seenNames those of earlier files.
	declaredNames, seenNames map[string]bool
}

func (in *inspection) run(files []File) (Reading, error) {
	if len(files) == 0 {
		return Reading{}, fault.Invalidf("there is no file to read; name at least one")
	}
	in.gatherNames()
	if err := in.describe(files); err != nil {
		return Reading{}, err
	}
	if len(in.feeds) > 0 {
		detach, err := in.attachFeeds()
		if err != nil {
			return Reading{}, err
		}
		defer detach()
	}
	in.mergeColumns()
	for name := range in.DateFormats {
		if !slices.ContainsFunc(in.columns, func(c column) bool { return c.key() == name }) {
			return Reading{}, fault.Invalidf(
				"%s has no column %q; correct the name in %s",
				files[0].Name,
				name,
				dialect.Fix("date_format"),
			)
		}
	}
	if err := in.inferTypes(); err != nil {
		return Reading{}, err
	}
	if err := in.checkUnproven(); err != nil {
		return Reading{}, err
	}
	if err := in.tryReading(); err != nil {
		return Reading{}, err
	}
	blanks := make([]string, len(in.columns))
	for i, c := range in.columns {
		blanks[i] = c.nullValue() + " AS " + sqltext.Name(c.name)
	}
	columns, err := in.columnsOf("SELECT " + strings.Join(blanks, ", "))
	if err != nil {
		return Reading{}, in.explain(files[0], err)
	}
	notes := in.report()
	return Reading{
		SQL: "SELECT * FROM (" + union(in.parts, in.selectColumns) + ")", Columns: columns, Notes: notes,
		Learnt: dialect.Over(in.learnt, in.Earlier), Traits: in.traits(), feeds: in.feeds,
		Discontinued: in.discontinued(),
	}, nil
}

// attachFeeds moves the inspection to a new DuckDB instance that has the feeds' table function. It cannot use the
// shared instance, since a function cannot be unregistered.
func (in *inspection) attachFeeds() (detach func(), err error) {
	own, err := NewInspector(in.ctx)
	if err != nil {
		return nil, err
	}
	conn, err := own.db.Conn(in.ctx)
	if err != nil {
		return nil, errors.Join(err, own.Close())
	}
	scans, err := in.feeds.attach(in.ctx, conn)
	if err = errors.Join(err, conn.Close()); err != nil {
		return nil, errors.Join(err, own.Close())
	}
	in.db = own.db
	return func() { _ = errors.Join(own.Close(), scans.Close()) }, nil // they only free memory and files
}

// describe finds the files' format and each file's inputs, and groups the files into parts.
func (in *inspection) describe(files []File) (err error) {
	if in.format, err = formatOf(files, in.Format); err != nil {
		return err
	}
	if in.format == jsonFormat {
		return in.describeJSON(files)
	}
	describe := in.describeGrid
	if in.format == parquetFormat {
		describe = in.describeParquet
	}
	for _, f := range files {
		if err := describe(f); err != nil {
			return err
		}
	}
	return nil
}

// columnsOf returns the columns of a query, with the types as DuckDB spells them.
func (in *inspection) columnsOf(query string) ([]catalog.Column, error) {
	var columns []catalog.Column
	err := in.each("SELECT column_name, column_type FROM (DESCRIBE "+query+")", func(rows *sql.Rows) error {
		var c catalog.Column
		err := rows.Scan(&c.Name, &c.Type)
		columns = append(columns, c)
		return err
	})
	return columns, err
}

// each calls visit for the rows of a query.
func (in *inspection) each(query string, visit func(*sql.Rows) error) error {
	rows, err := in.db.QueryContext(in.ctx, query)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = visit(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}
