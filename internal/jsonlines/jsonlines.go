// Package jsonlines tells whether a JSON value continues past a line break. `sluice send` uses these rules to cut a
// file into requests, and the server uses them to cut a request into messages.
package jsonlines

import "bytes"

// LeavesOpen reports whether a text ends in an opening bracket, a comma or a colon, after which more must follow.
func LeavesOpen(text []byte) bool {
	return len(text) > 0 && bytes.ContainsAny(text[len(text)-1:], "{[,:")
}

// Continues reports whether a text starts with a comma or a closing bracket, and so belongs to the value before it.
func Continues(text []byte) bool { return len(text) > 0 && bytes.ContainsAny(text[:1], ",]}") }
