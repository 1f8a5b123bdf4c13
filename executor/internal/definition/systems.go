package definition

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/suggest"
)

// System is a database or a dbt project outside the lake, or both, which scans catalog.
type System struct {
	Name string
	// Variable holds the database's URL, and DBT is the folder of dbt's artifacts. One of them may be "".
	Variable, DBT string
	// Namespace is "" if the URL gives it.
	Namespace string
	// Zones are in file order. The first that matches a table holds.
	Zones []ZoneTables
	// Open is nil if the key is left out, and empty if it says that no table is open.
	Open, Exclude []Pattern
	Columns       []ColumnClass
	// Samples is set if the detector may read some rows of each table.
	Samples bool
	Trigger Trigger
	Waivers []catalog.Waiver
	At      Position
}

// ZoneTables puts some of a system's tables into a zone.
type ZoneTables struct {
	Zone   string
	Tables Pattern
}

// ColumnClass gives some of a system's columns a class.
type ColumnClass struct {
	Columns Pattern
	Class   catalog.Class
}

// Pattern stands for tables as SCHEMA.TABLE, or for columns as SCHEMA.TABLE.COLUMN. Case does not matter, and a star
// stands for any text. With one more part in front, it also names the database.
type Pattern struct {
	Text string
	At   Position

	// wildcard is nil if the text has no star.
	wildcard    *regexp.Regexp
	hasDatabase bool
}

// Matches reports whether the pattern stands for a table or a column, given its name without and with its database.
func (p Pattern) Matches(name, nameWithDatabase string) bool {
	return p.matchesText(name) || p.hasDatabase && p.matchesText(nameWithDatabase)
}

// IsLiteral reports whether the pattern has no star.
func (p Pattern) IsLiteral() bool { return p.wildcard == nil }

func (p Pattern) matchesText(name string) bool {
	if p.IsLiteral() {
		return strings.EqualFold(p.Text, name)
	}
	return p.wildcard.MatchString(name)
}

// The forms of a pattern.
const (
	tableForm  = "SCHEMA.TABLE"
	columnForm = "SCHEMA.TABLE.COLUMN"
)

func (b *builder) pattern(text string, at Position, form string) Pattern {
	dots, wantedDots := strings.Count(text, "."), strings.Count(form, ".")
	p := Pattern{Text: text, At: at, hasDatabase: dots > wantedDots}
	if strings.Contains(text, "*") {
		p.wildcard = regexp.MustCompile(`(?is)^` + strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, `.*`) + `$`)
	} else if dots < wantedDots {
		b.add(at, "%q is too short; write %s, where * stands for any text", text, form)
	}
	return p
}

func (b *builder) tablePatterns(n *node) []Pattern {
	if n == nil {
		return nil
	}
	patterns := []Pattern{}
	for _, item := range n.oneOrMany() {
		patterns = append(patterns, b.pattern(item.text(), item.at, tableForm))
	}
	return patterns
}

func (b *builder) addSystem(f field) {
	n := f.value
	if n.invalid {
		return
	}
	s := &System{
		Name:      f.key,
		Variable:  n.get("database").get("url_env").text(),
		DBT:       n.get("dbt").text(),
		Namespace: strings.TrimSuffix(n.get("namespace").text(), "/"),
		Open:      b.tablePatterns(n.get("open")),
		Exclude:   b.tablePatterns(n.get("exclude")),
		Samples:   valueOr(n.get("sample"), true),
		Trigger:   b.trigger(n.get("trigger")),
		At:        f.at,
	}
	for _, zone := range n.get("zones").entries() {
		s.Zones = append(s.Zones, b.zoneTables(zone)...)
	}
	for _, column := range b.checkUnique(n.get("columns").entries(), "column") {
		class := catalog.Class(column.value.text())
		s.Columns = append(s.Columns, ColumnClass{Columns: b.pattern(column.key, column.at, columnForm), Class: class})
	}
	for _, w := range n.get("waivers").list() {
		s.Waivers = append(s.Waivers, b.systemWaiver(w))
	}
	b.checkSystem(s, n)
	b.project.Systems = append(b.project.Systems, s)
}

func (b *builder) zoneTables(f field) (entries []ZoneTables) {
	zone, exists := b.project.Zone(f.key)
	if !exists {
		var names []string
		for _, z := range b.project.Zones {
			names = append(names, z.Name)
		}
		b.add(f.at, "unknown zone %q%s", f.key, cmp.Or(suggest.Hint(f.key, names), "; use "+strings.Join(names, ", ")))
	}
	for _, tables := range b.tablePatterns(f.value) {
		entries = append(entries, ZoneTables{Zone: zone.Name, Tables: tables})
	}
	return entries
}

func (b *builder) systemWaiver(n *node) catalog.Waiver {
	w := b.waiver(n)
	isTooShort := func(name string) bool { return !strings.Contains(name, ".") }
	if len(w.Columns) == 0 || slices.ContainsFunc(w.Columns, isTooShort) {
		b.add(n.at, "under `columns`, a system's waiver lists each %s, or %s for a whole table", columnForm, tableForm)
	}
	return w
}

// credentialsInURL matches the user and password of a URL.
var credentialsInURL = regexp.MustCompile(`://[^/]*@`)

func (b *builder) checkSystem(s *System, n *node) {
	if !sourceName.MatchString(s.Name) || len(s.Name) > maxNameBytes {
		b.add(
			s.At,
			"%q is not a valid system name; use up to %d bytes of letters, digits, _ and -",
			s.Name,
			maxNameBytes,
		)
	}
	if database := n.get("database"); database != nil {
		b.checkVariable(s.Variable, database.at)
	}
	switch {
	case s.Variable == "" && s.DBT == "":
		b.add(s.At, "a system is a `database`, a `dbt` project or both; give one of them")
	case s.Variable == "" && s.Namespace == "":
		b.add(s.At, "dbt's artifacts do not say which server they are about; add its `namespace`, "+
			"as in postgres://HOST:5432, or its `database`")
	case credentialsInURL.MatchString(s.Namespace):
		b.add(n.get("namespace").at, "a namespace holds no credentials; write it as postgres://HOST:5432")
	case s.Trigger.Cron != nil && s.Trigger.Every > 0:
		b.add(n.get("trigger").at, "a system's trigger takes one of every and cron")
	case s.Trigger.Every > 0 && s.Trigger.Every < time.Second:
		b.add(n.get("trigger").at, "a system is scanned at most once a second; write a time such as 6h")
	}
}
