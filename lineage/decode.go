package lineage

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-data/sluice/internal/planjson"
)

// decodePlan reads a plan as encoding/json would into an `any`, except that it drops members that are null or "".
// A node's accessors give the same for a missing member. The decoder is custom because decoding is most of the tracer's
// cost.
func decodePlan(plan []byte) (node, error) {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(planjson.Valid(plan)), jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true))
	d := planDecoder{tokens, map[string]any{}}
	root, err := d.value()
	fields, _ := root.(map[string]any)
	return fields, err
}

type planDecoder struct {
	*jsontext.Decoder
	// texts caches each decoded string by its quoted form, since a plan repeats the same few.
	texts map[string]any
}

func (d planDecoder) value() (any, error) {
	if d.PeekKind() == '"' {
		return d.text()
	}
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return d.object()
	case '[':
		return d.array()
	case '0':
		return token.Float()
	case 'n':
		return nil, nil
	}
	return token.Bool(), nil
}

func (d planDecoder) text() (any, error) {
	quoted, err := d.ReadValue()
	text, known := d.texts[string(quoted)]
	if !known && err == nil {
		unquoted, _ := jsontext.AppendUnquote(nil, quoted) // the decoder has checked it, and bad UTF-8 is replaced
		text = string(unquoted)
		d.texts[string(quoted)] = text
	}
	return text, err
}

func (d planDecoder) object() (any, error) {
	fields := map[string]any{}
	for d.PeekKind() != '}' {
		name, err := d.text()
		if err != nil {
			return nil, err
		}
		field, err := d.value()
		if err != nil {
			return nil, err
		}
		if field != nil && field != "" {
			fields[name.(string)] = field
		}
	}
	_, err := d.ReadToken()
	return fields, err
}

func (d planDecoder) array() (any, error) {
	var items []any
	for d.PeekKind() != ']' {
		item, err := d.value()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := d.ReadToken()
	return items, err
}
