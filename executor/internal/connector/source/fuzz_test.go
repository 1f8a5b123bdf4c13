package source

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzJSONSurvey(f *testing.F) {
	for _, seed := range []string{
		`[{"a":1,"b":{"c":[1.5,null]}}]`,
		`{"\u0061":1e400} {"A":[]}`,
		`[{"":{}}] x`,
		`{"a":-0.000000000000000001}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		records := &shape{isRecord: true}
		s := survey{Decoder: jsontext.NewDecoder(strings.NewReader(text)), mayRound: func(string) bool { return false }}
		if s.file(records) != nil {
			return
		}
		for _, key := range records.keys {
			if key == "" || records.members[key].dataType() == "" {
				t.Errorf("the key %q makes no column", key)
			}
		}
	})
}
