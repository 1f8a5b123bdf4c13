package stream

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/sluice-data/sluice/internal/jsonlines"
)

var byteOrderMark = []byte("\uFEFF")

// Split returns the messages of a request, each on one line. The request may have a message on each line, messages that
// are spread over several lines, or an array of them. What is no JSON stays a message, and so becomes a dead letter.
func Split(text []byte) (messages [][]byte) {
	text = bytes.TrimPrefix(text, byteOrderMark)
	// No value is looked for before brokenUpTo, so that broken text is read only once.
	brokenUpTo := 0
	// insideBroken is set after a broken message that was left open, as `{"parts": [` is.
	insideBroken := false
	for at := 0; at < len(text); {
		end := lineEnd(text, at)
		line := bytes.TrimSpace(text[at:end])
		if len(line) > 0 && !json.Valid(line) {
			whole := false
			if at >= brokenUpTo {
				brokenUpTo, whole = valueEnd(text, at)
			}
			end = brokenUpTo
			if !whole {
				end = indentedEnd(text, at)
			}
		}
		if insideBroken && len(line) > 0 {
			end = continuedEnd(text, end)
		}
		if message := bytes.TrimSpace(text[at:end]); len(message) > 0 {
			messages = append(messages, elementsOf(message)...)
			insideBroken = jsonlines.LeavesOpen(message)
		}
		at = end
	}
	return messages
}

func lineEnd(text []byte, at int) int {
	if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// valueEnd returns the end of the lines that the JSON value at an offset fills or, if it is not whole, where it breaks.
func valueEnd(text []byte, at int) (end int, whole bool) {
	decoder := json.NewDecoder(bytes.NewReader(text[at:]))
	var value json.RawMessage
	err := decoder.Decode(&value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		// The line in which it breaks may begin the next message.
		return at + bytes.LastIndexByte(text[at:at+int(syntax.Offset)], '\n') + 1, false
	}
	if err != nil {
		return len(text), false
	}
	last := at + int(decoder.InputOffset())
	end = lineEnd(text, last)
	return end, len(bytes.TrimSpace(text[last:end])) == 0
}

// indentedEnd returns the end of the line at an offset and, if that leaves a message open, of the lines that are
// indented under it and the one that closes it. A broken message thus stays in one piece.
func indentedEnd(text []byte, at int) int {
	end := lineEnd(text, at)
	if !jsonlines.LeavesOpen(bytes.TrimSpace(text[at:end])) {
		return end
	}
	depth := indentOf(text[at:end])
	for end < len(text) {
		line := text[end:lineEnd(text, end)]
		content := bytes.TrimSpace(line)
		if len(content) > 0 && indentOf(line) <= depth {
			if content[0] == '}' || content[0] == ']' {
				end += len(line)
			}
			break
		}
		end += len(line)
	}
	return end
}

// continuedEnd moves an end past the next line, if that goes on with a comma or a closing bracket. An object within a
// broken message is thus not taken for a message of its own, even where nothing is indented.
func continuedEnd(text []byte, end int) int {
	rest := bytes.TrimLeft(text[end:], " \t\r\n")
	if !jsonlines.Continues(rest) {
		return end
	}
	return lineEnd(text, len(text)-len(rest))
}

func indentOf(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " \t")) }

// elementsOf returns the elements of an array that has an object or is empty, and otherwise the text itself, each on
// one line.
func elementsOf(text []byte) [][]byte {
	var elements []json.RawMessage
	isObject := func(element json.RawMessage) bool { return element[0] == '{' }
	isArray := text[0] == '[' && json.Unmarshal(text, &elements) == nil
	if !isArray || len(elements) > 0 && !slices.ContainsFunc(elements, isObject) {
		return [][]byte{oneLine(text)}
	}
	lines := make([][]byte, len(elements))
	for i, element := range elements {
		lines[i] = oneLine(element)
	}
	return lines
}

// oneLine joins a text's lines. In a broken message the line breaks become carriage returns, since spaces could turn it
// into valid JSON with another meaning.
func oneLine(text []byte) []byte {
	if !bytes.Contains(text, []byte("\n")) {
		return text
	}
	var compact bytes.Buffer
	if json.Compact(&compact, text) == nil {
		return compact.Bytes()
	}
	return bytes.ReplaceAll(text, []byte("\n"), []byte("\r"))
}

// schemaFrameBytes is the length of what a schema registry's serializer puts before the JSON: a zero, and the schema's
// id.
const schemaFrameBytes = 5

// document returns a message's JSON, without a schema registry's frame or a byte-order mark.
func (m Message) document() []byte {
	if len(m.Value) > schemaFrameBytes && m.Value[0] == 0 {
		if payload := m.Value[schemaFrameBytes:]; bytes.HasPrefix(bytes.TrimSpace(payload), []byte("{")) {
			return payload
		}
	}
	return bytes.TrimPrefix(m.Value, byteOrderMark)
}
