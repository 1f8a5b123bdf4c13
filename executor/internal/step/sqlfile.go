package step

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine"
)

// LocateInSQL is like Locate, for an error from parsing or binding the step's SQL. If that SQL has a file, the error
// gets the line in it.
func (t Task) LocateInSQL(err error) error {
	if err == nil {
		return nil
	}
	if at, inFile := t.PlaceOfLine(t.lineOf(err)); inFile {
		return fmt.Errorf("%s: %w", at, err)
	}
	return t.Locate(err)
}

// namePattern matches the names that a message may be about: one in quotes, a table's, or a function's.
var namePattern = regexp.MustCompile(`"([^"\n]+)"|([\pL_][\pL\pN_]*\.[\pL\pN_]+)|(?:name|function) ([\pL_][\pL\pN_]*)`)

var sqlComment = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/`)

// lineOf returns the line of the step's SQL that an error is about, or 0. Where the engine gives no position, it is the
// first line with the first name that the message has.
func (t Task) lineOf(err error) int {
	if positioned, ok := errors.AsType[*engine.PositionError](err); ok {
		return positioned.Line
	}
	onlyLineEnds := func(comment string) string { return strings.Repeat("\n", strings.Count(comment, "\n")) }
	code := strings.ReplaceAll(sqlComment.ReplaceAllStringFunc(t.SQL, onlyLineEnds), `"`, "")
	for _, groups := range namePattern.FindAllStringSubmatch(err.Error(), -1) {
		name := regexp.QuoteMeta(strings.Join(groups[1:], ""))
		word := regexp.MustCompile(`(?i)(?:^|[^\pL\pN_])(` + name + `)(?:$|[^\pL\pN_])`)
		if found := word.FindStringSubmatchIndex(code); found != nil {
			return 1 + strings.Count(code[:found[2]], "\n")
		}
	}
	return 0
}

// digestInputsAsLastSpelled is digestInputs, under the spelling of a file's SQL that the table was last written with.
// The digests have the SQL to the letter, and the same statement under `sql` may have ended in a line break or lacked
// the semicolon. Moving it into a file would otherwise count as a change.
func (p *Plan) digestInputsAsLastSpelled() (contents []string) {
	if len(p.SQLFiles()) == 0 {
		return p.digestInputs()
	}
	declared, last := p.Step, p.Previous.Memory
	defer func() { p.Step = declared }()
	p.Step = new(*declared)
	bare := bareSQL(declared.SQL)
	for _, ending := range []string{"", "\n", ";", ";\n"} {
		p.SQL = bare + ending
		contents = p.digestInputs()
		if p.Memory.Content == last.Content || p.Memory.Content == last.Inputs {
			return contents
		}
	}
	p.SQL = bare
	return p.digestInputs()
}

// bareSQL returns a statement without the semicolons and spaces at its end, which do not change what it does.
func bareSQL(sql string) string {
	return strings.TrimRight(sql, "; \t\n")
}
