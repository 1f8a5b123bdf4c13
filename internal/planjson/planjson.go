// Package planjson turns DuckDB's serialized plans into valid JSON.
package planjson

import (
	"bytes"
	"regexp"
)

var stringOrBareWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?(?:Infinity|NAN)`)

// Valid quotes infinite and NaN constants, which DuckDB writes as bare words.
func Valid(plan []byte) []byte {
	if !bytes.Contains(plan, []byte("Infinity")) && !bytes.Contains(plan, []byte("NAN")) {
		return plan
	}
	return stringOrBareWord.ReplaceAllFunc(plan, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte(`"` + string(token) + `"`)
	})
}
