package settings

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

// Version is the release of PostgreSQL that clients are told. They choose their catalog queries by it.
const Version = "15.0"

const versionNumber = "150000"

type definition struct {
	name, initial string
	// accept returns the value as SHOW gives it. It is nil if the setting cannot be changed.
	accept func(value string) (string, error)
}

var reported = []string{
	"application_name", "client_encoding", "datestyle", "default_transaction_read_only", "in_hot_standby",
	"integer_datetimes", "intervalstyle", "is_superuser", "server_encoding", "server_version", "session_authorization",
	"standard_conforming_strings", "timezone",
}

var definitions = byKey(
	// These are honoured.
	definition{"application_name", "", anyValue},
	definition{"search_path", `"$user", public`, anyValue},
	definition{"statement_timeout", "0", acceptDuration},
	definition{"idle_in_transaction_session_timeout", "0", acceptDuration},
	definition{"idle_session_timeout", "0", acceptDuration},
	definition{"client_encoding", "UTF8", acceptEncoding},

	// These can make no difference to a result.
	definition{"client_min_messages", "notice", anyValue},
	definition{"extra_float_digits", "1", anyValue},
	definition{"lock_timeout", "0", acceptDuration},
	definition{"work_mem", "4MB", anyValue},
	definition{"jit", "off", anyValue},
	definition{"geqo", "off", anyValue},
	definition{"synchronous_commit", "on", anyValue},
	definition{"escape_string_warning", "off", anyValue},
	definition{"cursor_tuple_fraction", "0.1", anyValue},

	// A client that asks for a transaction that can write is told at its first write.
	definition{"default_transaction_read_only", "on", stays("on")},
	definition{"transaction_read_only", "on", stays("on")},

	// These have one value, under several spellings.
	oneValue("TimeZone", "the engine computes in UTC; convert with AT TIME ZONE",
		"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "Zulu", "UCT", "Universal", "0", "+00", "+00:00", "UTC+0", "GMT+0"),
	oneValue("DateStyle", "dates are in ISO 8601; format them with strftime",
		"ISO, MDY", "ISO", "ISO,MDY", "ISO, YMD", "ISO, DMY"),
	oneValue("IntervalStyle", "intervals have one format; take them apart with date_part", "postgres"),
	oneValue("bytea_output", "bytes are sent in hex; convert them with decode or to_base64", "hex"),
	oneValue("standard_conforming_strings", `write backslash escapes as E'\n'`, "on", "true", "1"),
	oneValue("row_security", "row filters always apply; ask for a clearance", "on", "true", "1"),
	oneValue("role", "a connection acts for its token's user; connect as the other user", "none"),
	oneValue("transaction_isolation", isolationAdvice, "read committed", "read uncommitted"),
	oneValue("default_transaction_isolation", isolationAdvice, "read committed", "read uncommitted"),

	definition{name: "session_authorization"},
	definition{name: "server_version", initial: Version},
	definition{name: "server_version_num", initial: versionNumber},
	definition{name: "server_encoding", initial: "UTF8"},
	definition{name: "integer_datetimes", initial: "on"},
	definition{name: "is_superuser", initial: "off"},
	definition{name: "in_hot_standby", initial: "off"},
	definition{name: "lc_collate", initial: "C"},
	definition{name: "lc_ctype", initial: "C"},
	definition{name: "max_identifier_length", initial: "63"},
	definition{name: "max_index_keys", initial: "32"},
	definition{name: "default_table_access_method", initial: "heap"},
)

const isolationAdvice = "each statement reads the latest version of a table; to read one version twice, " +
	"name it with AT (VERSION => N)"

func byKey(list ...definition) map[string]definition {
	all := map[string]definition{}
	for _, d := range list {
		all[strings.ToLower(d.name)] = d
	}
	return all
}

func anyValue(value string) (string, error) { return value, nil }

func stays(value string) func(string) (string, error) {
	return func(string) (string, error) { return value, nil }
}

func oneValue(name, advice string, spellings ...string) definition {
	return definition{name, spellings[0], func(value string) (string, error) {
		if !slices.ContainsFunc(spellings, func(spelling string) bool { return strings.EqualFold(spelling, value) }) {
			return "", sqlstate.NotSupported.Errorf("%s can only be %q: %s", name, spellings[0], advice)
		}
		return spellings[0], nil
	}}
}

func acceptEncoding(value string) (string, error) {
	switch strings.ToUpper(strings.Trim(value, "'")) {
	case "UTF8", "UTF-8", "UNICODE":
		return "UTF8", nil
	case "SQL_ASCII": // asks for the server's bytes as they are
		return "SQL_ASCII", nil
	}
	return "", sqlstate.NotSupported.Errorf("Sluice speaks only UTF-8; set client_encoding to UTF8")
}

type unit struct {
	name   string
	length time.Duration
}

var units = []unit{
	{"d", 24 * time.Hour},
	{"h", time.Hour},
	{"min", time.Minute},
	{"s", time.Second},
	{"ms", time.Millisecond},
	{"", time.Millisecond},
}

func acceptDuration(value string) (string, error) {
	d, ok := parseDuration(value)
	if !ok {
		return "", sqlstate.BadSetting.Errorf("%q is not a timeout; write it as in '500ms', '30s' or '5min'", value)
	}
	if d == 0 {
		return "0", nil
	}
	largest := units[slices.IndexFunc(units, func(u unit) bool { return d%u.length == 0 })]
	return strconv.FormatInt(int64(d/largest.length), 10) + largest.name, nil
}

// parseDuration rounds up to whole milliseconds.
func parseDuration(text string) (time.Duration, bool) {
	number := strings.TrimRight(text, "dhmins")
	i := slices.IndexFunc(units, func(u unit) bool { return u.name == text[len(number):] })
	count, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if i < 0 || err != nil {
		return 0, false
	}
	milliseconds := math.Ceil(count * float64(units[i].length.Milliseconds()))
	return time.Duration(milliseconds) * time.Millisecond, count >= 0 && milliseconds <= math.MaxInt32
}
