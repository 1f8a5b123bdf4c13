package engine

import (
	"encoding/json"
	"strings"

	"github.com/sluice-data/sluice/internal/contract"
)

// Object is a struct, a map or a JSON object, with its members in order.
type Object = contract.Object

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
			object = append(object, contract.Member{Name: name, Value: decodeValid(decoder)})
		}
		_, _ = decoder.Token()
		return object
	}
	return token
}
