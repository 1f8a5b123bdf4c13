package engine

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Object is a struct, a map or a JSON object, with its members in order.
type Object []Member

// Member is a named value of an Object.
type Member struct {
	Name  string
	Value any
}

// MarshalJSON keeps the order of the members, and leaves HTML escaping to the caller's encoder.
func (o Object) MarshalJSON() ([]byte, error) {
	encoded := bytes.NewBufferString("{")
	encoder := json.NewEncoder(encoded)
	encoder.SetEscapeHTML(false)
	for i, member := range o {
		if i > 0 {
			encoded.WriteByte(',')
		}
		if err := encoder.Encode(member.Name); err != nil {
			return nil, err
		}
		encoded.WriteByte(':')
		if err := encoder.Encode(member.Value); err != nil {
			return nil, err
		}
	}
	encoded.WriteByte('}')
	var compact bytes.Buffer
	err := json.Compact(&compact, encoded.Bytes())
	return compact.Bytes(), err
}

// jsonValue decodes a JSON text. Text that DuckDB accepts as JSON but Go does not, such as NaN, is returned as a
// string.
func jsonValue(text string) any {
	if !json.Valid([]byte(text)) {
		return text
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decodeValid(decoder)
}

func decodeValid(decoder *json.Decoder) any {
	token, _ := decoder.Token()
	switch token {
	case json.Delim('['):
		list := []any{}
		for decoder.More() {
			list = append(list, decodeValid(decoder))
		}
		_, _ = decoder.Token()
		return list
	case json.Delim('{'):
		object := Object{}
		for decoder.More() {
			name, _ := decodeValid(decoder).(string)
			object = append(object, Member{name, decodeValid(decoder)})
		}
		_, _ = decoder.Token()
		return object
	}
	return token
}
