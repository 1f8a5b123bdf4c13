package definition

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/runenames"
)

// Text that is pasted from a web page or a chat may contain characters that look like a space, or like nothing. YAML
// takes them for letters, so they cause errors that the author cannot see, or names that match nothing.

const maxInvisibleShown = 3

// isInvisible reports whether r is a non-ASCII space or has no width.
func isInvisible(r rune) bool {
	return r >= utf8.RuneSelf &&
		unicode.In(r, unicode.Z, unicode.Cf, unicode.Cc, unicode.Other_Default_Ignorable_Code_Point)
}

func describeInvisible(r rune) string {
	return fmt.Sprintf("an invisible character, %U (%s)", r, strings.ToLower(runenames.Name(r)))
}

// findInvisible records the lines that have an invisible character outside a comment. They are reported only if the
// file has another problem.
func (p *problems) findInvisible(file string, content []byte) {
	for i, line := range strings.Split(strings.TrimPrefix(string(content), "\ufeff"), "\n") {
		code, _, _ := strings.Cut(" "+line, " #")
		at := strings.IndexFunc(code, isInvisible)
		if at < 0 {
			continue
		}
		r, _ := utf8.DecodeRuneInString(code[at:])
		message := fmt.Sprintf(
			"column %d has %s, which YAML takes for a letter; type a plain space in its place, or remove it",
			utf8.RuneCountInString(code[:at]),
			describeInvisible(r),
		)
		p.invisible = append(p.invisible, problem{Position{file, i + 1}, message})
	}
}

// likelyInvisible returns the invisible characters on the lines that have problems or, failing that, in their files.
func (p *problems) likelyInvisible() []problem {
	lines, files := map[Position]bool{}, map[string]bool{}
	for _, found := range p.found {
		lines[found.at], files[found.at.File] = true, true
	}
	var onLine, inFile []problem
	for _, candidate := range p.invisible {
		if lines[candidate.at] {
			onLine = append(onLine, candidate)
		} else if files[candidate.at.File] {
			inFile = append(inFile, candidate)
		}
	}
	if len(onLine) == 0 {
		onLine = inFile
	}
	return onLine[:min(len(onLine), maxInvisibleShown)]
}

// noteInvisible adds a warning for an unquoted word that contains an invisible character, and so is not the word that
// it seems to be.
func (p *parser) noteInvisible(y *yaml.Node) {
	at := strings.IndexFunc(y.Value, isInvisible)
	if at < 0 || y.Kind != yaml.ScalarNode || y.Style != 0 || strings.Contains(y.Value, " ") {
		return
	}
	r, _ := utf8.DecodeRuneInString(y.Value[at:])
	p.note(p.position(y), "%q has %s; remove it or, if it is meant, put the text in quotes",
		y.Value, describeInvisible(r))
}
