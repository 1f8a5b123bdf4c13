// Package database reads from and writes to PostgreSQL and MySQL. Its errors quote neither the address
// nor what a server or driver says, since either may hold credentials or values.
package database

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

const connectTimeout = 20 * time.Second

// server hides the differences between PostgreSQL and MySQL. All cells are text, except for a BLOB's bytes.
type server interface {
	receiver
	inspector
	connect(ctx context.Context, url string, address Address) error
	quote(name string) string
	exec(ctx context.Context, statement string) error
	begin(ctx context.Context, readOnly bool) error
	// describe returns a query's columns without reading a row. If the query copies a table, table is its quoted name,
	// and describe also returns its primary key.
	describe(ctx context.Context, query, table string) (description, error)
	// listColumns returns all columns of a quoted table, if some are invisible. Otherwise it may return none.
	listColumns(ctx context.Context, table string) ([]tableColumn, error)
	each(ctx context.Context, query string, visit func(cells [][]byte) error) error
	// setZone returns the statement that changes the session's time zone.
	setZone(zone string) string
	// localTime returns an expression for a moment as a timestamp in the session's time zone.
	localTime(unixSeconds int64) string
	// explain returns the server's code for an error and what to do about it, if the error is the server's.
	explain(err error) (code string, found advice)
	close()
}

// description is what a server says of a query's result.
type description struct {
	columns    []catalog.Column
	primaryKey []string
	// wideDecimals names the columns that are text only because the lake's decimals may not hold their values.
	wideDecimals []string
}

// tableColumn is a column of a table. It is invisible if SELECT * leaves it out.
type tableColumn struct {
	name      string
	invisible bool
}

// collect returns a small result as text, with "" for NULL.
func collect(ctx context.Context, s server, query string) (rows [][]string, err error) {
	err = s.each(ctx, query, func(cells [][]byte) error {
		rows = append(rows, asText(cells))
		return nil
	})
	return rows, err
}

func asText(cells [][]byte) []string {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = string(cell)
	}
	return row
}

// Conn is one connection.
type Conn struct {
	Address Address

	server
	variable, product string
}

// Connect connects to the URL that an environment variable holds.
func Connect(ctx context.Context, variable string) (*Conn, error) {
	address, err := AddressOf(variable)
	if err != nil {
		return nil, err
	}
	c := &Conn{Address: address, server: &postgres{}, variable: variable, product: "PostgreSQL"}
	if address.Scheme == MySQLScheme {
		c.server, c.product = &mySQL{}, "MySQL"
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := c.connect(ctx, urlIn(variable), address); err != nil {
		return nil, c.failed("connect", err)
	}
	return c, nil
}

// Close rolls back what has not been committed.
func (c *Conn) Close() { c.close() }

// Place describes a table, or for "" a query, for messages and certificates. The text holds no credential.
func (c *Conn) Place(table string) string {
	where := "server"
	if c.Address.Database != "" {
		where = "database " + c.Address.Database
	}
	return fmt.Sprintf("%s in the %s %s (%s)", cmp.Or(table, "a query"), c.product, where, c.variable)
}

// quoteTable takes TABLE or SCHEMA.TABLE.
func quoteTable(s server, name string) string {
	if schema, table, qualified := strings.Cut(name, "."); qualified {
		return s.quote(schema) + "." + s.quote(table)
	}
	return s.quote(name)
}
