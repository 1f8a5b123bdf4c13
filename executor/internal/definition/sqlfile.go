package definition

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
)

// SQLPart says where some lines of a step's SQL were written.
type SQLPart struct {
	// At is the place of the first line. Its File is "" for SQL that stands in the definition.
	At Position
	// First and Last are the lines in the step's SQL, counted from 1.
	First, Last int
}

// PlaceOfLine returns where a line of the step's SQL was written, if that is in a file of its own.
func (s *Step) PlaceOfLine(line int) (at Position, inFile bool) {
	for _, part := range slices.Backward(s.SQLParts) {
		if line >= part.First {
			return Position{part.At.File, part.At.Line + min(line, part.Last) - part.First}, part.At.File != ""
		}
	}
	return Position{}, false
}

// SQLFiles lists the files that the step's SQL comes from.
func (s *Step) SQLFiles() (names []string) {
	for _, part := range s.SQLParts {
		if part.At.File != "" {
			names = append(names, part.At.File)
		}
	}
	return names
}

// sqlText is what one `sql` or `sql_file` gives. For a file, at is where the text starts in it.
type sqlText struct {
	text string
	at   Position
}

func (t sqlText) partFrom(line int) SQLPart {
	return SQLPart{At: t.at, First: line, Last: line + strings.Count(t.text, "\n")}
}

// setSQL gives a step the SQL of its output n, or of its entry. If both have some, the output's reads the entry's as
// the table input.
func (b *builder) setSQL(step *Step, entry, n *node) {
	shared, own := b.sqlOf(entry), sqlText{}
	if n != entry {
		own = b.sqlOf(n)
	}
	if shared.text == "" || own.text == "" {
		only := cmp.Or(own, shared)
		step.SQL = only.text
		step.SQLParts = []SQLPart{only.partFrom(1)}
		return
	}
	shared.text, own.text = withoutTerminator(shared.text), withoutTerminator(own.text)
	step.SQL = "WITH input AS (\n" + shared.text + "\n) FROM (\n" + own.text + "\n)"
	first := shared.partFrom(2)
	step.SQLParts = []SQLPart{first, own.partFrom(first.Last + 2)}
}

// withoutTerminator removes the semicolon that ends a statement, even if comments follow it.
func withoutTerminator(sql string) string {
	sql = strings.TrimRight(sql, "; \n")
	all, err := lex.Scan(sql)
	if err != nil || !all.At(len(all)-1).Is(";") {
		return sql
	}
	for i := range len(sql) {
		if sql[i] != ';' {
			continue
		}
		if upTo, err := lex.Scan(sql[:i+1]); err == nil && len(upTo) == len(all) {
			return withoutTerminator(sql[:i] + sql[i+1:])
		}
	}
	return sql
}

// unreadSQL takes the place of a file that cannot be used, so that its step is not also said to have no input.
const unreadSQL = "SELECT NULL"

func (b *builder) sqlOf(n *node) sqlText {
	path := n.get("sql_file")
	switch {
	case path == nil:
		return sqlText{text: n.get("sql").text()}
	case n.get("sql") != nil:
		b.add(path.at, "the step has both sql and sql_file; keep one")
		return sqlText{text: unreadSQL}
	case b.submitted && !path.isFixedByTemplate:
		b.add(path.at, "a pipeline from the API cannot name a file of the server; put the text under `sql`")
		return sqlText{text: unreadSQL}
	}
	name := filepath.ToSlash(filepath.Clean(path.text()))
	content := b.readSQLFile(name, path.at)
	text := strings.TrimLeftFunc(content, unicode.IsSpace)
	at := Position{name, 1 + strings.Count(content[:len(content)-len(text)], "\n")}
	if path.parameters != nil {
		text = b.fillFile(text, path.parameters, at)
	}
	return sqlText{text: strings.TrimSpace(text), at: at}
}

// fillFile puts a template's parameters into the text of a file, which starts at a position.
func (b *builder) fillFile(text string, values map[string]*node, at Position) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = b.fill(line, values, Position{at.File, at.Line + i})
	}
	return strings.Join(lines, "\n")
}

// readSQLFile reads each file once. A pipeline from the API gets only the files that were read with the project.
func (b *builder) readSQLFile(name string, at Position) string {
	if text, wasRead := b.project.sqlFiles[name]; wasRead || b.submitted {
		return text
	}
	text, err := readTextFile(b.project.Dir, name, ".sql")
	if err != nil {
		b.add(at, "sql_file: %v", err)
		text = unreadSQL
	}
	if line := findJinja(text); line > 0 {
		b.add(Position{name, line}, "this is Jinja, which Sluice does not render; "+
			"write ZONE.TABLE for ref() and source(), move config() to the step, and use a template for variables")
	}
	b.project.sqlFiles[name] = text
	return text
}

// readFilesOfTemplate reads the files that a template names outright, since a pipeline from the API may use it later.
func (b *builder) readFilesOfTemplate(n *node) {
	for _, f := range n.entries() {
		if isFixedSQLFile(f) {
			b.readSQLFile(filepath.ToSlash(filepath.Clean(f.value.text())), f.value.at)
		} else if f.key == "steps" || f.key == "outputs" {
			for _, item := range f.value.list() {
				b.readFilesOfTemplate(item)
			}
		}
	}
}

func isFixedSQLFile(f field) bool {
	return f.key == "sql_file" && f.value.text() != "" && !placeholder.MatchString(f.value.text())
}

// sqlDocuments returns the SQL files as parts of the definition's digest.
func (p *Project) sqlDocuments() (documents []document) {
	for _, name := range slices.Sorted(maps.Keys(p.sqlFiles)) {
		sum := sha256.Sum256([]byte(p.sqlFiles[name]))
		documents = append(documents, document{root: &node{at: Position{File: name}}, sum: sum})
	}
	return documents
}

var (
	jinjaOpening = regexp.MustCompile(`\{[{%#]`)
	// jinjaInString is what dbt's users put between quotes, where DuckDB would take it for a value.
	jinjaInString = regexp.MustCompile(`\{\{-?\s*(?:(?:ref|source|var|env_var)\s*\(|this\b|target\.|run_started_at)`)
)

// findJinja returns the line at which a text seems to have Jinja, or 0. Braces in comments and values do not count.
func findJinja(text string) int {
	opening := jinjaOpening.FindStringIndex(text)
	if opening == nil {
		return 0
	}
	if tokens, err := lex.Scan(text); err == nil && !hasJinja(tokens) {
		return 0
	}
	return 1 + strings.Count(text[:opening[0]], "\n")
}

func hasJinja(tokens lex.Tokens) bool {
	return slices.ContainsFunc(tokens, func(t lex.Token) bool {
		first := t.Inner.At(0)
		opensTag := t.Kind == lex.Group && t.Text == "{" && first.Kind != lex.String &&
			jinjaOpening.MatchString("{"+first.Text)
		return opensTag || t.Kind == lex.String && jinjaInString.MatchString(t.Text) || hasJinja(t.Inner)
	})
}
