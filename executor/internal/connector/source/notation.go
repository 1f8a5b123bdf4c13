package source

import (
	"fmt"
	"regexp"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// notation is a way to write numbers or dates other than DuckDB's. The zero value is DuckDB's.
type notation struct {
	decimal, thousands string
	date               string // a format of strptime
}

// undecided is the notation while no value has shown whether a point marks decimals or thousands. Under it, a value
// such as 1.234 fails.
var undecided = notation{decimal: "?"}

var numberNotations = []notation{
	{decimal: "."},
	{decimal: ".", thousands: ","},
	{decimal: ".", thousands: " "},
	{decimal: ".", thousands: "'"},
	{decimal: ","},
	{decimal: ",", thousands: "."},
	{decimal: ",", thousands: " "},
	{decimal: ",", thousands: "'"},
}

// dateFormats lists day-first formats before month-first ones. Those with %y are recognised, but never chosen
// automatically.
var dateFormats = []string{
	"%d.%m.%Y", "%m.%d.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d",
	"%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d. %b %Y", "%d. %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y",
	"%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y",
}

const (
	dottedPattern = ` *-?[1-9]\d{0,2}\.\d{3} *`
	spaces        = `\x{a0}\x{202f}\x{2009}`
	// localizedPattern matches every text that some notation reads, and some others.
	localizedPattern = ` *(?:[-+−(]?\d+(?:[., '’` + spaces + `]\d+)+(?:[eE][-+]?\d+|[-)])?|` +
		`−\d+|[－０-９．，]+|` +
		`(?:\d{1,4}[-/. ]+(?:\d\d?|[A-Za-z]{3,9})[-/., ]+\d{1,4}|[A-Za-z]{3,9} \d\d?,? \d{4})` +
		`(?:,?[ T]\d\d?:[\d:.]+(?: [AaPp][Mm])?)?) *`
)

func matches(text, pattern string) string {
	return "regexp_full_match(" + text + ", " + sqltext.String(pattern) + ")"
}

func (n notation) groupMark() string {
	return map[string]string{"": `\x{0}`, ",": ",", ".": `\.`, " ": "[ " + spaces + "]", "'": "['’]"}[n.thousands]
}

// reads is the SQL condition that a text is written in this notation.
func (n notation) reads(text string) string {
	if n.date != "" {
		return n.parsedDate(text) + " IS NOT NULL"
	}
	whole := `\d+`
	if n.thousands != "" {
		whole += `|[1-9]\d{0,2}(?:` + n.groupMark() + `\d{3})+`
	}
	if n.thousands == "," {
		whole += `|[1-9]\d?(?:,\d\d)+,\d{3}` // lakhs and crores
	}
	whole = "(?:" + whole + ")"
	fraction := regexp.QuoteMeta(n.decimal) + `\d+`
	// Without a fraction, brackets and a trailing dash are as likely part of a code.
	return matches(
		text,
		fmt.Sprintf(` *(?:[-+−]?%s(?:%s)?(?:[eE][-+]?\d+)?|\(%[1]s%[2]s\)|%[1]s%[2]s-) *`, whole, fraction),
	)
}

// normalize returns SQL that converts a text from this notation to DuckDB's. A text in another notation stays as it is
// or, if DuckDB would misread it, becomes unreadable.
func (n notation) normalize(text string) string {
	switch {
	case n == notation{}:
		return text
	case n == undecided:
		return fmt.Sprintf("if(%s, '?', %s)", matches(text, dottedPattern), text)
	case dialect.ContradictsISO(n.date):
		return fmt.Sprintf("coalesce(%s, if(%s, %s, '?'))", n.parsedDate(text), blank(text), text)
	case n.date != "":
		return fmt.Sprintf("coalesce(%s, %s)", n.parsedDate(text), text)
	}
	other := text
	if n.decimal == "," {
		other = "replace(" + text + ", '.', '?')"
	}
	return fmt.Sprintf(
		`CASE WHEN %s THEN if(regexp_matches(%s, '[(−]|- *$'), '-', '') || replace(regexp_replace(trim(%[2]s), %s, `+
			`'', 'g'), '%s', '.') ELSE %s END`,
		n.reads(text),
		text,
		sqltext.String(n.groupMark()+"|[()−]|-$"),
		n.decimal,
		other,
	)
}

func (n notation) parsedDate(text string) string { return dialect.ParsedDate(text, n.date) }
