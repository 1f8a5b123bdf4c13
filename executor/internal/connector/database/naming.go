package database

import (
	"context"
	"net"
	"path"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// Namespace returns the server's namespace in OpenLineage, such as postgres://HOST:PORT.
func (a Address) Namespace() string {
	host := a.Host
	if path.IsAbs(host) { // the folder of a socket
		host = "localhost"
	}
	return a.Scheme + "://" + net.JoinHostPort(host, strconv.Itoa(a.Port))
}

// DatasetName returns a relation's name in OpenLineage: DATABASE.SCHEMA.TABLE, or in MySQL DATABASE.TABLE.
func (a Address) DatasetName(r RelationName) string {
	if a.Scheme == MySQLScheme {
		return r.String()
	}
	return a.Database + "." + r.String()
}

// Locate returns the relation that TABLE or SCHEMA.TABLE means to the user of a URL, or would if it were created.
// It connects only where PostgreSQL's search path decides that.
func Locate(ctx context.Context, variable, table string) (RelationName, error) {
	if schema, name, qualified := strings.Cut(table, "."); qualified {
		return RelationName{schema, name}, nil
	}
	address, err := AddressOf(variable)
	if err != nil || address.Scheme == MySQLScheme {
		return RelationName{address.Database, table}, err
	}
	c, err := Connect(ctx, variable)
	if err != nil {
		return RelationName{}, err
	}
	defer c.Close()
	rows, err := collect(ctx, c, "SELECT coalesce((SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = "+
		"relnamespace WHERE pg_class.oid = to_regclass("+sqltext.String(c.quote(table))+")), current_schema())")
	if err != nil {
		return RelationName{}, c.failed("look for "+table, err)
	}
	return RelationName{rows[0][0], table}, nil
}
