package main

import (
	"regexp"
	"strings"
)

var markup = regexp.MustCompile("[][\\\\`*_{}<>()#!|~&@$]")

// markdownText escapes all that Markdown might take for markup or a mention.
func markdownText(text string) string { return markup.ReplaceAllString(printable(text), `\$0`) }

// markdownCode returns a name as a code span, in which nothing is markup.
func markdownCode(name string) string {
	fence := "`"
	for strings.Contains(name, fence) {
		fence += "`"
	}
	if fence != "`" {
		name = " " + name + " "
	}
	return fence + printable(name) + fence
}

// markdownProse is like markdownText, but keeps a message's `code` as that.
func markdownProse(text string) string {
	parts := strings.Split(text, "`")
	if len(parts)%2 == 0 || strings.Contains(text, "``") {
		return markdownText(text)
	}
	for i, part := range parts {
		if i%2 == 1 {
			parts[i] = markdownCode(part)
		} else {
			parts[i] = markdownText(part)
		}
	}
	return strings.Join(parts, "")
}
