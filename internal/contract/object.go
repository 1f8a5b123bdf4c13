package contract

import (
	"bytes"
	"encoding/json"
)

// Object is a value in a result that is a struct, a map or a JSON object, with its members in order.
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
