// Package nesting bounds how deep a document from outside may be, before any parser recurses into it.
package nesting

import "bytes"

// Max is the deepest nesting allowed in a request, a message or a definition.
const Max = 100

// TooDeep reports whether JSON has more levels than Max.
func TooDeep(text []byte) bool {
	if len(text) <= Max || bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= Max {
		return false
	}
	depth := 0
	inString := false
	for i := 0; i < len(text) && depth <= Max; i++ {
		switch b := text[i]; {
		case b == '"':
			inString = !inString
		case inString && b == '\\':
			i++
		case inString:
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			depth--
		}
	}
	return depth > Max
}
