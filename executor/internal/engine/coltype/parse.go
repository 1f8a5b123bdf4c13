package coltype

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/internal/fault"
)

var (
	kindPattern      = regexp.MustCompile(`^(?i:"NULL"|[A-Z_][A-Z_0-9]*(?: WITH TIME ZONE)?)`)
	collationPattern = regexp.MustCompile(`^COLLATE [\w."]+`)
	decimalPattern   = regexp.MustCompile(`^\((\d\d?), ?(\d\d?)\)`)
	literalsPattern  = regexp.MustCompile(`^\((?:'[^']*'|[^')])*\)`)
	bracketsPattern  = regexp.MustCompile(`^\[(\d{0,9})\]`)
	namePattern      = regexp.MustCompile(`^(?:"((?:[^"]|"")*)"|(\w+)) `)
)

// Parse reads a type in the spelling of DuckDB's DESCRIBE.
func Parse(duckType string) (Type, error) {
	p := parser{rest: duckType}
	t := p.parseType()
	if p.failed || p.rest != "" {
		return Type{}, fault.Invalidf(
			"the type %s is not understood; cast the column to a plain type such as VARCHAR",
			duckType,
		)
	}
	return t, nil
}

type parser struct {
	rest   string
	failed bool
}

func (p *parser) accept(pattern *regexp.Regexp) []string {
	match := pattern.FindStringSubmatch(p.rest)
	if match != nil {
		p.skip(match[0])
	}
	return match
}

func (p *parser) expect(pattern *regexp.Regexp) []string {
	match := p.accept(pattern)
	if match == nil {
		p.failed = true
		return make([]string, pattern.NumSubexp()+1)
	}
	return match
}

func (p *parser) skip(text string) bool {
	rest, found := strings.CutPrefix(p.rest, text)
	p.rest = strings.TrimLeft(rest, " ")
	return found
}

func (p *parser) parseType() Type {
	t := Type{Kind: strings.ToUpper(p.expect(kindPattern)[0])}
	switch t.Kind {
	case Decimal:
		match := p.expect(decimalPattern)
		t.Precision, t.Scale = number(match[1]), number(match[2])
		p.failed = p.failed || t.Precision < 1 || t.Precision > 38 || t.Scale > t.Precision
	case Struct, Union, Tuple:
		t.Fields = p.parseFields(t.Kind != Tuple)
	case Map:
		t.Fields = p.parseFields(false)
		if len(t.Fields) != 2 {
			p.failed = true
			return t
		}
		t.Fields[0].Name, t.Fields[1].Name = "key", "value"
	case List, Array:
		p.failed = true // DuckDB spells these with brackets
	case "VARCHAR":
		p.accept(collationPattern)
	case "ENUM", "GEOMETRY":
		p.accept(literalsPattern)
	}
	for match := p.accept(bracketsPattern); match != nil; match = p.accept(bracketsPattern) {
		t = Type{Kind: List, Fields: []Field{{Name: "element", Type: t}}}
		if match[1] != "" {
			t.Kind, t.Length = Array, number(match[1])
		}
	}
	return t
}

func (p *parser) parseFields(named bool) []Field {
	if !p.skip("(") || p.skip(")") {
		return nil
	}
	var fields []Field
	for more := true; more && !p.failed; more = p.skip(",") {
		var field Field
		if named {
			match := p.expect(namePattern)
			field.Name = strings.ReplaceAll(match[1], `""`, `"`) + match[2]
			field.bare = match[2] != ""
		}
		field.Type = p.parseType()
		fields = append(fields, field)
	}
	if !p.skip(")") {
		p.failed = true
	}
	return fields
}

// number parses digits that a pattern has matched. It returns 0 for "".
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
