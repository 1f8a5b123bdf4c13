package definition

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// addSyntaxError reports an error of the YAML parser with its line and a fix. The library's errors are plain text, so
// this file has to match that text.
func (p *problems) addSyntaxError(file string, content []byte, err error) {
	parts := yamlError.FindStringSubmatch(err.Error())
	cause := parts[2]
	lines := bytes.SplitAfter(content, []byte("\n"))
	line, _ := strconv.Atoi(parts[1])
	line = firstFailingLine(lines, line, err)
	if strings.Contains(cause, "UTF-8") {
		line = max(1, 1+slices.IndexFunc(lines, func(text []byte) bool { return !utf8.Valid(text) }))
	}
	p.add(Position{file, line}, "invalid YAML: %s; %s", cause, syntaxFix(cause, lines[line-1]))
}

// firstFailingLine finds the shortest beginning of the file that fails in the same way. The library's own
// line is often where the enclosing block starts, or missing.
func firstFailingLine(lines [][]byte, reported int, failure error) int {
	low, high := min(max(reported, 1), len(lines)), len(lines)
	fallback := low
	for low < high {
		middle := (low + high) / 2
		if failsAlike(lines[:middle], failure) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if !failsAlike(lines[:low], failure) {
		return fallback
	}
	return low
}

func failsAlike(lines [][]byte, failure error) bool {
	err := yaml.Unmarshal(bytes.Join(lines, nil), new(yaml.Node))
	return err != nil && err.Error() == failure.Error()
}

func syntaxFix(cause string, line []byte) string {
	indentation := line[:len(line)-len(bytes.TrimLeft(line, " \t"))]
	switch {
	case !utf8.Valid(line) || strings.Contains(cause, "control characters"):
		return "save the file as UTF-8 text"
	case bytes.ContainsRune(indentation, '\t'):
		return "indent with spaces, not tabs"
	case strings.Contains(cause, "max depth"):
		return "flatten it"
	case strings.Contains(cause, "unknown anchor"):
		return "define the anchor with & before its first use, or put text that starts with * in quotes"
	case strings.Contains(cause, "alphabetic or numeric"):
		return `put text that starts with * or & in quotes, as in "*": public`
	case strings.Contains(cause, "mapping values"):
		return "check the indentation, and put text that contains a colon in quotes"
	}
	return "check the indentation, brackets and quotes on and just before this line"
}
