package definition

import (
	"regexp"
	"time"
)

// Database is a table or a query of the server whose URL an environment variable holds.
type Database struct {
	Variable, Table, Query, Cursor string
	PrimaryKey                     []string
	// CursorLag is how far the cursor stays behind the server's clock. CursorZone is the time zone of a cursor column
	// that has none. Both are omitted when unset, since the struct is part of steps' digests, which must stay stable.
	CursorLag  time.Duration `json:",omitzero"`
	CursorZone string        `json:",omitzero"`
	// CompositeKeys are omitted when unset, for the same reason.
	CompositeKeys []CompositeKey `json:",omitzero"`
}

// CompositeKey is a column that a load adds, which joins the values of other columns.
type CompositeKey struct {
	Name    string
	Columns []string
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// IsVariableName reports whether text can name an environment variable. A URL cannot.
func IsVariableName(text string) bool { return variableName.MatchString(text) }

func (b *builder) database(n *node) *Database {
	if n == nil || n.invalid {
		return nil
	}
	d := &Database{
		Variable: n.get("url_env").text(), Table: n.get("table").text(), Query: n.get("query").text(),
		Cursor: n.get("cursor").text(), PrimaryKey: n.get("primary_key").textsOrOne(),
		CursorLag: b.span(n.get("cursor_lag")), CursorZone: n.get("cursor_zone").text(),
	}
	for _, f := range b.checkUnique(n.get("composite_keys").entries(), "composite key") {
		d.CompositeKeys = append(d.CompositeKeys, CompositeKey{Name: f.key, Columns: f.value.texts()})
	}
	b.checkLag(d, n)
	b.checkVariable(d.Variable, n.at)
	if (d.Table == "") == (d.Query == "") {
		b.add(n.at, "a database is read by `table` or by `query`; give one of them")
	}
	return d
}

// checkVariable checks the value of a url_env. Its problem does not quote that, which may be the URL with its password.
func (b *builder) checkVariable(variable string, at Position) {
	if !IsVariableName(variable) {
		b.add(at, "url_env takes the name of an environment variable, such as CRM_URL; "+
			"put the URL into that, and not into this file")
	}
}

const maxCursorLag = 366 * 24 * time.Hour

func (b *builder) checkLag(d *Database, n *node) {
	_, zoneErr := time.LoadLocation(d.CursorZone)
	switch {
	case d.CursorLag > 0 && d.Cursor == "":
		b.add(n.at, "cursor_lag holds a cursor back; add `cursor`, or remove it")
	case d.CursorLag > maxCursorLag:
		b.add(n.at, "cursor_lag is at most 366d; make it a little longer than the source's longest transaction")
	case d.CursorZone != "" && n.get("cursor_lag") == nil:
		b.add(n.at, "cursor_zone only says which clock cursor_lag goes by; add that, or remove it")
	case zoneErr != nil || d.CursorZone == "Local":
		b.add(n.at, "the time zone %.40q is unknown; write one such as UTC or America/New_York", d.CursorZone)
	}
}

func (b *builder) checkCursor(step *Step) {
	if s := b.project.Sources[step.From]; s != nil && s.Database != nil && s.Database.Cursor == "" &&
		step.Mode == "append" {
		b.add(
			step.At,
			"appending %s would add all its rows each time; give its database a `cursor`, or use merge or overwrite",
			step.From,
		)
	}
}
