package statement

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/pgwire/lex"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
)

// Copy sends a query's rows to the client as the lines of a file. Each option has its default filled in.
type Copy struct {
	Query Query
	// Format is text, csv or binary.
	Format                         string
	Header                         bool
	Delimiter, Null, Quote, Escape string
	// ForceQuote names the columns whose values are always quoted. It may be "*".
	ForceQuote []string
}

// maxNullBytes keeps a row of many NULLs from becoming a huge line.
const maxNullBytes = 256

func (p *parser) copy() Statement {
	source := p.copySource()
	if p.accept("from") {
		p.takeRest()
		return Write{Command: "COPY FROM"}
	}
	p.expect("to")
	if !p.accept("stdout") {
		p.takeRest()
		return Write{Command: "COPY TO FILE"}
	}
	p.accept("with")
	options := p.copyOptions()
	query, isQuery := source.(Query)
	if !isQuery {
		return source
	}
	options.Query = query
	return options
}

func (p *parser) copySource() Statement {
	if p.peek().IsParentheses() {
		return queryOrWrite(p.next().Inner)
	}
	_, end := p.rest.Path(0)
	if end == 0 {
		p.unexpected()
		return nil
	}
	table, columns := p.rest[:end].SQL(), "*"
	p.rest = p.rest[end:]
	if p.peek().IsParentheses() {
		columns = p.next().Inner.SQL()
	}
	return Query{SQL: "SELECT " + columns + " FROM " + table}
}

// copyOptions reads the options in parentheses, or those of the older syntax without.
func (p *parser) copyOptions() Copy {
	if len(p.rest) == 1 && p.peek().IsParentheses() {
		p.rest = p.next().Inner
	}
	c := Copy{Format: "text"}
	hasNull := false
	for len(p.rest) > 0 {
		switch {
		case p.accept("format"):
			c.Format = strings.ToLower(p.settingValue())
		case p.peek().Is("csv", "binary"):
			c.Format = p.next().Name()
		case p.accept("header"):
			c.Header = p.copySwitch()
		case p.accept("delimiter"):
			c.Delimiter = p.copyCharacter()
		case p.accept("quote"):
			c.Quote = p.copyCharacter()
		case p.accept("escape"):
			c.Escape = p.copyCharacter()
		case p.accept("null"):
			c.Null, hasNull = p.copyText(), true
		case p.accept("force_quote"), p.accept("force", "quote"):
			c.ForceQuote = p.copyColumns()
		case p.accept("encoding"):
			if !slices.Contains([]string{"utf8", "utf-8"}, strings.ToLower(p.copyText())) {
				p.unsupported("COPY writes only UTF-8; leave out ENCODING, and convert the file afterwards")
			}
		default:
			p.unexpected()
		}
		p.accept(",")
	}
	if err := c.fillDefaults(hasNull); err != nil {
		p.fail(err)
	}
	return c
}

func (c *Copy) fillDefaults(hasNull bool) error {
	switch {
	case !slices.Contains([]string{"text", "csv", "binary"}, c.Format):
		return sqlstate.BadSetting.Errorf("COPY has no format %q; use text, csv or binary", c.Format)
	case c.Format != "csv" && (c.Quote != "" || c.Escape != "" || c.ForceQuote != nil):
		return sqlstate.NotSupported.Errorf("QUOTE, ESCAPE and FORCE_QUOTE are for CSV; add FORMAT csv")
	case c.Format == "binary" && (c.Header || c.Delimiter != "" || hasNull):
		return sqlstate.NotSupported.Errorf("the binary format has no HEADER, DELIMITER or NULL; leave them out")
	case len(c.Null) > maxNullBytes:
		return sqlstate.OverLimit.Errorf("NULL has at most %d bytes; shorten it", maxNullBytes)
	case c.Format == "csv":
		c.Delimiter = cmp.Or(c.Delimiter, ",")
		c.Quote = cmp.Or(c.Quote, `"`)
		c.Escape = cmp.Or(c.Escape, c.Quote)
	case !hasNull:
		c.Null = `\N`
	}
	c.Delimiter = cmp.Or(c.Delimiter, "\t")
	// In the text format, a backslash before one of these would make an escape of it.
	isEscape := c.Format == "text" && strings.Contains(`\.abcdefghijklmnopqrstuvwxyz0123456789`, c.Delimiter)
	if isEscape || c.Delimiter == c.Quote || strings.ContainsAny(c.Null, "\r\n"+c.Delimiter+c.Quote) {
		return sqlstate.BadSetting.Errorf(
			"with this DELIMITER, QUOTE and NULL, the rows could not be read back; choose other characters")
	}
	return nil
}

func (p *parser) copySwitch() bool {
	if p.peek().Kind == lex.Word && !p.peek().Is("true", "false", "on", "off") || p.peek().Is(",") || len(p.rest) == 0 {
		return true
	}
	value := strings.ToLower(p.settingValue())
	if !slices.Contains([]string{"true", "on", "1", "false", "off", "0"}, value) {
		p.fail(sqlstate.BadSetting.Errorf("HEADER cannot be %q; write true or false", value))
	}
	return value == "true" || value == "on" || value == "1"
}

func (p *parser) copyText() string {
	p.accept("as")
	return p.settingValue()
}

func (p *parser) copyCharacter() string {
	text := p.copyText()
	if len(text) != 1 || text == "\n" || text == "\r" {
		p.fail(sqlstate.BadSetting.Errorf("DELIMITER, QUOTE and ESCAPE each take one ASCII character, and no newline"))
	}
	return text
}

func (p *parser) copyColumns() (names []string) {
	if p.accept("*") {
		return []string{"*"}
	}
	if p.peek().IsParentheses() {
		for _, column := range p.next().Inner.Split(",") {
			names = append(names, column.At(0).Name())
		}
		return names
	}
	for more := true; more; more = p.accept(",") {
		names = append(names, p.name())
	}
	return names
}
