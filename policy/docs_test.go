package policy_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

func readDocs(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../docs/policy.md")
	must(t, err)
	return string(text)
}

func TestDocsNameEveryInputField(t *testing.T) {
	_, reference, _ := strings.Cut(readDocs(t), "\n## Input\n")
	var check func(reflect.Type)
	check = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			check(of.Elem())
		case reflect.Struct:
			if of == reflect.TypeFor[time.Time]() {
				return
			}
			for field := range of.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if !field.Anonymous && name != "-" && !strings.Contains(reference, "`"+name+"`") {
					t.Errorf("docs/policy.md lacks the field %q of %s", name, of)
				}
				check(field.Type)
			}
		}
	}
	check(reflect.TypeFor[policy.Input]())
}

func TestDocumentedRuleWorks(t *testing.T) {
	example := regexp.MustCompile("(?s)```rego\n(.*?)```").FindStringSubmatch(readDocs(t))
	if example == nil {
		t.Fatal("docs/policy.md has no example")
	}
	gate := load(t, map[string]string{"own.rego": example[1]}, nil)
	wantRules(t, gate, write(catalog.Public), "")
	wantRules(t, gate, write(catalog.Pseudonym), "no-pseudonyms-in-delivery")
}

func TestDocumentedRulesOnTagsNameTheColumn(t *testing.T) {
	example := regexp.MustCompile("(?s)### Rules on metadata.*?```rego\n(.*?)```").FindStringSubmatch(readDocs(t))
	if example == nil {
		t.Fatal("docs/policy.md has no example of a rule on metadata")
	}
	input := write(catalog.Public)
	input.Target.Columns[0].Tags = []string{"pii"}
	gate := load(t, map[string]string{"own.rego": example[1]}, nil)
	if got := wantRules(t, gate, input, "no-pii-in-delivery")[0].Message; got != "c is tagged pii" {
		t.Errorf("the message is %q", got)
	}
}
