package stream

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/jsonnumber"
)

// numberQuoter puts quotes around the numbers in messages that the engine would change.
type numberQuoter struct {
	reading Reading
	quoter  jsonnumber.Quoter
	columns map[string]catalog.Column // by name
	// rounded is the field of the current message that its column would round, if any.
	rounded string
}

func newNumberQuoter(r Reading) *numberQuoter {
	q := &numberQuoter{reading: r, columns: map[string]catalog.Column{}}
	q.quoter.Wanted = q.needsQuotes
	q.quoter.MayBeWanted = q.mayNeedQuotes
	for _, c := range r.Fields {
		q.columns[c.Name] = c
	}
	return q
}

// quote returns a copy of a message with the quotes added, or nil if it needs none. It also returns the name of a field
// that would be rounded although it was not declared a double.
func (q *numberQuoter) quote(document []byte) (quoted []byte, rounded string) {
	q.rounded = ""
	quoted = q.quoter.Quote(document)
	return quoted, q.rounded
}

func (q *numberQuoter) mayNeedQuotes(key, number []byte) bool {
	return key == nil || q.columns[string(key)].Type == "VARCHAR" || jsonnumber.LosesDigits(number)
}

func (q *numberQuoter) needsQuotes(at jsontext.Pointer, number []byte) bool {
	column := q.columnAt(at)
	if column.Type == "VARCHAR" {
		return true
	}
	if !jsonnumber.LosesDigits(number) {
		return false
	}
	if column.Type == "DOUBLE" && !q.reading.Typed[strings.ToLower(column.Name)] {
		q.rounded = column.Name
	}
	return true
}

// columnAt returns the column that a value of a message fills, or the zero column if it fills none.
func (q *numberQuoter) columnAt(at jsontext.Pointer) catalog.Column {
	name, parent := at.LastToken(), at.Parent()
	isNestedDescribing := parent == "/"+NestedMetadata && slices.Contains(q.reading.Describing, name)
	if parent == "" || isNestedDescribing {
		return q.columns[name]
	}
	return catalog.Column{}
}
