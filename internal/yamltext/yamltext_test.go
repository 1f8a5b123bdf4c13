package yamltext_test

import (
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sluice-data/sluice/internal/yamltext"
)

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{
		"plain", "a.b", "", "no", "Null", "1e3", "a: b", "a, b", "# c", "*", "<<", "&a", "[", `"\`, " a ", "a\nb: c",
		"a\u2028b: c", "a\u0085b", "\u00a0", "größe", strings.Repeat("k", 2000),
	} {
		document := "top:\n" + yamltext.Entry("  ", text, yamltext.List([]string{text, text}), text)
		var got map[string]map[string][]any
		err := yaml.Unmarshal([]byte(document), &got)
		if want := map[string]map[string][]any{
			"top": {text: {text, text}},
		}; err != nil ||
			!reflect.DeepEqual(got, want) {
			t.Errorf("%q became %v, %v", text, got, err)
		}
	}
}
