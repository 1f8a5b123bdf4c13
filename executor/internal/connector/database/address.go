package database

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-data/sluice/internal/fault"
)

// Address says where a database is, without credentials.
type Address struct {
	// Scheme is postgres or mysql.
	Scheme string
	// Host is in lower case, unless it is the folder of PostgreSQL's socket.
	Host string
	Port int
	// Database is "" for a MySQL URL that names none.
	Database string
}

// The schemes of an Address.
const (
	PostgresScheme = "postgres"
	MySQLScheme    = "mysql"
)

var errAddress = errors.New("not a URL")

const urlHelp = "set it to postgres://USER:PASSWORD@HOST:PORT/DATABASE or the same with mysql://, " +
	"with special characters percent-encoded"

// AddressOf returns the address in the URL that an environment variable holds. It does not connect.
func AddressOf(variable string) (address Address, err error) {
	text := urlIn(variable)
	switch scheme, _, _ := strings.Cut(text, "://"); scheme {
	case PostgresScheme, "postgresql":
		address, err = postgresAddress(text)
	case MySQLScheme:
		address, err = mySQLAddress(text)
	case "":
		return Address{}, fault.Invalidf("the environment variable %s is not set; %s", variable, urlHelp)
	default:
		err = errAddress
	}
	if err != nil { // its text may quote the URL
		return Address{}, fault.Invalidf("%s does not hold a database's URL; %s", variable, urlHelp)
	}
	if !path.IsAbs(address.Host) {
		address.Host = strings.ToLower(address.Host)
	}
	return address, nil
}

func urlIn(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

// postgresAddress fills in what the URL leaves out as libpq does. Of several hosts it takes the first.
func postgresAddress(text string) (Address, error) {
	config, err := pgconn.ParseConfig(text)
	if err != nil {
		return Address{}, err
	}
	database := cmp.Or(config.Database, config.User)
	return Address{Scheme: PostgresScheme, Host: config.Host, Port: int(config.Port), Database: database}, nil
}

func mySQLAddress(text string) (Address, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Fragment != "" {
		return Address{}, errAddress
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "3306"), 10, 16)
	database := strings.TrimPrefix(u.Path, "/")
	return Address{Scheme: MySQLScheme, Host: u.Hostname(), Port: int(port), Database: database}, err
}
