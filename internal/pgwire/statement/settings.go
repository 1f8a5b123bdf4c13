package statement

import (
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
)

// Set changes a setting. Without values, it restores the default. Local limits it to the transaction.
type Set struct {
	Name   string
	Values []string
	Local  bool
}

// Reset restores the default of a setting or, without a name, of all.
type Reset struct{ Name string }

// Show asks for a setting or, without a name, for all.
type Show struct{ Name string }

func (p *parser) set() Statement {
	if p.accept("transaction") || p.accept("session", "characteristics", "as", "transaction") {
		if isolation := p.transactionModes(); isolation != "" {
			return Set{Name: "transaction_isolation", Values: []string{isolation}}
		}
		return Done{Tag: "SET"}
	}
	set := Set{Local: p.accept("local")}
	if !p.rest.At(1).Is("authorization") {
		p.accept("session")
	}
	set.Name = p.setting()
	p.acceptAny("to", "=")
	if p.accept("default") || set.Name == "timezone" && p.accept("local") {
		return set
	}
	for more := true; more; more = p.accept(",") {
		set.Values = append(set.Values, p.settingValue())
	}
	return set
}

func (p *parser) settingValue() string {
	sign := ""
	if p.peek().Is("-", "+") {
		sign = p.next().Text
	}
	switch p.peek().Kind {
	case lex.Word, lex.QuotedName:
		return sign + p.next().Name()
	case lex.String, lex.Number:
		return sign + p.next().Text
	default:
		p.unexpected()
		return ""
	}
}

func (p *parser) reset() Statement { return Reset{Name: p.settingOrAll()} }

func (p *parser) settingOrAll() string {
	if p.accept("all") {
		return ""
	}
	return p.setting()
}

// setting reads the name of a setting. The SQL standard has phrases for some.
func (p *parser) setting() string {
	switch {
	case p.accept("time", "zone"):
		return "timezone"
	case p.accept("transaction", "isolation", "level"):
		return "transaction_isolation"
	case p.accept("session", "authorization"):
		return "session_authorization"
	case p.accept("names"):
		return "client_encoding"
	case p.accept("schema"):
		return "search_path"
	}
	name := p.name()
	if p.accept(".") {
		name += "." + p.name()
	}
	return strings.ToLower(name)
}
