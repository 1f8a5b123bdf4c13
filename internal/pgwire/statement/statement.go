// Package statement tells what a client's statement asks for. It parses the commands that concern the connection, and
// leaves queries to the engine.
package statement

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

// Statement is one of the types of this package.
type Statement any

// Empty is a statement that has only spaces and comments.
type Empty struct{}

// Query is anything that is left to the engine. Its SQL may have parameters.
type Query struct{ SQL string }

// Write is a statement that would change something. Command is its keyword, never the user's own text.
type Write struct{ Command string }

// Done is a statement that asks for what is already the case, such as UNLISTEN. Tag is the answer.
type Done struct{ Tag string }

// Deallocate forgets a prepared statement or, without a name, all of them.
type Deallocate struct{ Name string }

// DiscardAll makes the connection like a new one.
type DiscardAll struct{}

// maxNameBytes is where PostgreSQL cuts off a name.
const maxNameBytes = 63

var writeCommands = []string{
	"alter", "analyze", "attach", "call", "checkpoint", "cluster", "comment", "create", "delete", "detach", "do",
	"drop", "export", "grant", "import", "insert", "install", "load", "lock", "merge", "notify", "reassign", "refresh",
	"reindex", "revoke", "security", "truncate", "update", "vacuum",
}

// Parse reads statements that are separated by semicolons. It returns at least one, which may be Empty.
func Parse(sql string) ([]Statement, error) {
	tokens, err := lex.Scan(sql)
	if err != nil {
		return nil, err
	}
	var statements []Statement
	for _, part := range tokens.Split(";") {
		if len(part) == 0 {
			continue
		}
		p := parser{rest: part}
		statement := p.statement()
		if len(p.rest) > 0 {
			p.unexpected()
		}
		if p.err != nil {
			return nil, p.err
		}
		statements = append(statements, statement)
	}
	if len(statements) == 0 {
		return []Statement{Empty{}}, nil
	}
	return statements, nil
}

func (p *parser) statement() Statement {
	switch {
	case p.accept("begin"):
		return p.begin("BEGIN")
	case p.accept("start", "transaction"):
		return p.begin("START TRANSACTION")
	case p.acceptAny("commit", "end"):
		return p.end(true)
	case p.acceptAny("rollback", "abort"):
		return p.end(false)
	case p.accept("savepoint"):
		return Savepoint{Name: p.name()}
	case p.accept("release"):
		p.accept("savepoint")
		return Release{Name: p.name()}
	case p.accept("set"):
		return p.set()
	case p.accept("reset"):
		return p.reset()
	case p.accept("show"):
		return Show{Name: p.settingOrAll()}
	case p.accept("declare"):
		return p.declare()
	case p.accept("fetch"):
		return p.fetch(false)
	case p.accept("move"):
		return p.fetch(true)
	case p.accept("close"):
		return Close{Cursor: p.nameOrAll()}
	case p.accept("copy"):
		return p.copy()
	case p.accept("deallocate"):
		p.accept("prepare")
		return Deallocate{Name: p.nameOrAll()}
	case p.accept("discard"):
		return p.discard()
	case p.accept("unlisten"):
		p.takeRest()
		return Done{Tag: "UNLISTEN"}
	case p.accept("listen"):
		return p.unsupported("LISTEN is not supported; follow a zone's events over HTTP")
	case p.acceptAny("prepare", "execute"):
		return p.unsupported("PREPARE and EXECUTE are not supported as SQL; use your driver's prepared statements")
	}
	return queryOrWrite(p.takeRest())
}

func (p *parser) discard() Statement {
	switch {
	case p.accept("all"):
		return DiscardAll{}
	case p.acceptAny("temp", "temporary"):
		return Done{Tag: "DISCARD TEMP"}
	case p.accept("plans"):
		return Done{Tag: "DISCARD PLANS"}
	}
	p.expect("sequences")
	return Done{Tag: "DISCARD SEQUENCES"}
}

func queryOrWrite(tokens lex.Tokens) Statement {
	if command := writeIn(tokens); command != "" {
		return Write{Command: command}
	}
	return Query{SQL: tokens.SQL()}
}

// writeIn returns the command by which a statement writes, if it does. This only chooses the error: the backend runs
// nothing but a SELECT, whatever is missed here.
func writeIn(tokens lex.Tokens) string {
	if tokens.At(0).Is(writeCommands...) {
		return strings.ToUpper(tokens[0].Text)
	}
	for i, t := range tokens {
		if !tokens[0].Is("with") || t.Is("select", "from") {
			break
		}
		first := t
		if t.IsParentheses() && tokens[i-1].Is("as", "materialized") {
			first = t.Inner.At(0)
		} else if !tokens.At(i - 1).IsParentheses() {
			continue
		}
		if first.Is("insert", "update", "delete", "merge") {
			return strings.ToUpper(first.Text)
		}
	}
	into := slices.IndexFunc(tokens, func(t lex.Token) bool { return t.Is("into") })
	if into > 0 && tokens[0].Is("select") && !tokens[into-1].Is("as", ".") {
		return "SELECT INTO"
	}
	return ""
}

// parser reads one statement. It keeps its first error, after which it finds no more tokens.
type parser struct {
	rest lex.Tokens
	err  error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.rest = nil
}

func (p *parser) unexpected() {
	if len(p.rest) == 0 {
		p.fail(sqlstate.Syntax.Errorf("the statement ends too early; complete it"))
		return
	}
	p.fail(sqlstate.Syntax.Errorf("syntax error at or near %q", p.rest[0].Text))
}

func (p *parser) unsupported(message string) Statement {
	p.fail(sqlstate.NotSupported.Errorf("%s", message))
	return nil
}

func (p *parser) peek() lex.Token { return p.rest.At(0) }

func (p *parser) next() lex.Token {
	if len(p.rest) == 0 {
		p.unexpected()
		return lex.Token{}
	}
	first := p.rest[0]
	p.rest = p.rest[1:]
	return first
}

func (p *parser) takeRest() lex.Tokens {
	rest := p.rest
	p.rest = nil
	return rest
}

// accept takes a sequence of keywords, if all of it comes next.
func (p *parser) accept(sequence ...string) bool {
	for i, word := range sequence {
		if !p.rest.At(i).Is(word) {
			return false
		}
	}
	p.rest = p.rest[len(sequence):]
	return true
}

func (p *parser) acceptAny(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return p.accept(word) })
}

func (p *parser) expect(sequence ...string) {
	if !p.accept(sequence...) {
		p.unexpected()
	}
}

func (p *parser) name() string {
	if p.peek().Name() == "" {
		p.unexpected()
		return ""
	}
	return CutName(p.next().Name())
}

// CutName shortens the name of a cursor, a savepoint or a prepared statement, as PostgreSQL does.
func CutName(name string) string {
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], ""))
}

// nameOrAll returns "" for ALL.
func (p *parser) nameOrAll() string {
	if p.accept("all") {
		return ""
	}
	return p.name()
}
