// Package settings holds what a connection can SET and SHOW. A setting is honoured, or can make no difference to a
// result, or is refused.
package settings

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

const maxValueBytes = 1024

// Settings are a connection's settings at one moment. They never change, so a transaction can keep a copy to return to.
type Settings struct {
	// Each map overrides the one before it, and the first overrides the defaults.
	initial, session, local map[string]string
}

// Setting is a name with its value.
type Setting struct{ Name, Value string }

// New returns the settings of a user who has just connected.
func New(user string) Settings {
	return Settings{initial: map[string]string{"session_authorization": user}}
}

// AsInitial makes the current values those that RESET restores.
func (s Settings) AsInitial() Settings {
	initial := maps.Clone(s.initial)
	maps.Copy(initial, s.session)
	return Settings{initial: initial}
}

// Reset restores all initial values.
func (s Settings) Reset() Settings { return Settings{initial: s.initial} }

// WithoutLocal drops what was set for one transaction.
func (s Settings) WithoutLocal() Settings { return Settings{initial: s.initial, session: s.session} }

// Set changes a setting. Without values, it restores the initial one.
func (s Settings) Set(name string, values []string, local bool) (Settings, error) {
	key := strings.ToLower(name)
	value, err := s.accept(key, values)
	if err != nil {
		return s, err
	}
	if local {
		s.local = with(s.local, key, value)
		return s, nil
	}
	s.session = with(s.session, key, value)
	if _, hidden := s.local[key]; hidden {
		s.local = with(s.local, key, value)
	}
	return s, nil
}

func (s Settings) accept(key string, values []string) (string, error) {
	definition, known := definitions[key]
	if !known {
		return "", unknown(key)
	}
	initial := s.Reset().value(key)
	if key == "search_path" {
		values = quoteSchemas(values)
	}
	value := strings.Clone(strings.Join(values, ", "))
	switch {
	case len(values) == 0 || value == initial:
		return initial, nil
	case len(value) > maxValueBytes:
		return "", sqlstate.OverLimit.Errorf("a setting has at most %d bytes; shorten %s", maxValueBytes, key)
	case definition.accept == nil:
		return "", sqlstate.FixedSetting.Errorf("%s cannot be changed; leave it as it is", definition.name)
	}
	return definition.accept(value)
}

func with(values map[string]string, key, value string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, values)
	changed[key] = value
	return changed
}

func unknown(name string) error {
	return sqlstate.UnknownObject.Errorf("there is no setting %q; SHOW ALL lists those that Sluice has", name)
}

func (s Settings) value(key string) string {
	for _, layer := range []map[string]string{s.local, s.session, s.initial} {
		if value, ok := layer[key]; ok {
			return value
		}
	}
	return definitions[key].initial
}

// Get returns a setting, under the name that PostgreSQL spells it with.
func (s Settings) Get(name string) (Setting, error) {
	key := strings.ToLower(name)
	definition, known := definitions[key]
	if !known {
		return Setting{}, unknown(name)
	}
	return Setting{definition.name, s.value(key)}, nil
}

// All returns every setting, sorted by name.
func (s Settings) All() []Setting { return s.list(slices.Sorted(maps.Keys(definitions))) }

// Reported returns the settings that clients are told of without asking, always in the same order.
func (s Settings) Reported() []Setting { return s.list(reported) }

func (s Settings) list(keys []string) []Setting {
	list := make([]Setting, len(keys))
	for i, key := range keys {
		list[i] = Setting{definitions[key].name, s.value(key)}
	}
	return list
}

// StatementTimeout returns the longest that a statement may take, or 0.
func (s Settings) StatementTimeout() time.Duration { return s.duration("statement_timeout") }

// IdleTimeout returns the longest that the connection may wait for a statement, or 0.
func (s Settings) IdleTimeout(inTransaction bool) time.Duration {
	if inTransaction {
		return s.duration("idle_in_transaction_session_timeout")
	}
	return s.duration("idle_session_timeout")
}

func (s Settings) duration(key string) time.Duration {
	d, _ := parseDuration(s.value(key)) // it was checked when it was set
	return d
}

// SearchPath returns the schemas in which a table without one is looked for.
func (s Settings) SearchPath() []string {
	return slices.DeleteFunc(splitList(s.value("search_path")), func(schema string) bool {
		return schema == "" || schema == "$user" || schema == "pg_catalog" || schema == "pg_temp"
	})
}

// splitList reads a list such as `"$user", public`.
func splitList(list string) []string {
	items := strings.Split(list, ",")
	for i, item := range items {
		items[i] = strings.Trim(item, `" `)
	}
	return items
}

// quoteSchemas also takes a whole list in one string, which is how a client sends it when it connects.
func quoteSchemas(values []string) []string {
	if len(values) == 0 {
		return nil
	}
	schemas := splitList(strings.ToLower(strings.Join(values, ",")))
	for i, schema := range schemas {
		if schema == "" || strings.ContainsAny(schema, "$ -") {
			schemas[i] = `"` + schema + `"`
		}
	}
	return schemas
}
