package definition

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/sluice-data/sluice/internal/suggest"
)

// violation is a value that breaks a rule of the schema.
type violation struct {
	field
	rule    rule
	example string
}

var typeNames = map[string]string{
	"object": "a mapping", "array": "a list", "string": "text", "integer": "a whole number",
	"number": "a number", "boolean": "true or false", "null": "empty",
}

// explain reports a violation of the schema in words meant for the author of the file.
func (p *problems) explain(v violation, failure *jsonschema.ValidationError) {
	name := cmp.Or(v.key, "the file")
	asIn := "; write it as in " + v.example
	switch k := failure.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		for _, key := range k.Properties {
			p.explainUnknownKey(v, key)
		}
	case *kind.Required:
		p.explainMissing(v, k.Missing)
	case *kind.DependentRequired:
		p.explainMissing(v, k.Missing)
	case *kind.Enum:
		p.explainChoice(v, formatAll(k.Want))
	case *kind.Type:
		p.explainType(v, k)
	case *kind.Minimum:
		p.add(v.at, "%s must be at least %s%s", name, decimal(k.Want), asIn)
	case *kind.ExclusiveMinimum:
		p.add(v.at, "%s must be more than %s%s", name, decimal(k.Want), asIn)
	case *kind.Maximum:
		p.add(v.at, "%s must be at most %s%s", name, decimal(k.Want), asIn)
	case *kind.ExclusiveMaximum:
		p.add(v.at, "%s must be less than %s%s", name, decimal(k.Want), asIn)
	case *kind.MaxItems:
		p.add(v.at, "%s has %d items, and takes %d%s", name, k.Got, k.Want, asIn)
	case *kind.MinItems:
		if k.Got == 0 {
			p.add(v.at, "%s is empty%s", name, asIn)
		} else {
			p.add(v.at, "%s needs %d items%s", name, k.Want, asIn)
		}
	case *kind.Pattern, *kind.MinProperties:
		p.add(v.at, "%s is empty%s", name, asIn)
	default:
		p.add(v.at, "%v%s", failure, asIn)
	}
}

func (p *problems) explainUnknownKey(v violation, key string) {
	f, _ := v.value.field(key)
	valid := v.rule.keys()
	if v.key == "" && slices.Contains(ruleAt(schemaURL).keys(), key) {
		p.add(f.at, "%q cannot be set in an included file; move it to %s", key, rootFile)
		return
	}
	fix := suggest.Hint(key, valid)
	if fix == "" {
		for _, parent := range valid {
			if slices.Contains(v.rule.property(parent).resolved().keys(), key) {
				p.add(f.at, "unknown key %q here; it belongs under %s", key, parent)
				return
			}
		}
		nearest, _ := suggest.Nearest(key, valid)
		fix = fmt.Sprintf("; the nearest valid key is %q, of: %s", nearest, strings.Join(valid, ", "))
	}
	p.add(f.at, "unknown key %q%s", key, fix)
}

func (p *problems) explainMissing(v violation, keys []string) {
	for _, key := range keys {
		p.add(
			v.at,
			"%s lacks the key %q; add it, as in %s",
			cmp.Or(v.key, "the file"),
			key,
			v.rule.property(key).example(v.example),
		)
	}
}

func (p *problems) explainChoice(v violation, choices []string) {
	got := v.value.text()
	switch {
	case got == "" || v.key == "version":
		p.add(v.at, "%s cannot be %s; use one of: %s", v.key, describe(v.value.value), strings.Join(choices, ", "))
	case v.rule["examples"] != nil && suggest.Hint(got, choices) == "":
		p.add(v.at, "%s cannot be %q%s, or a form such as %s", v.key, got, suggestChoice(got, choices), v.example)
	default:
		p.add(v.at, "%s cannot be %q%s", v.key, got, suggestChoice(got, choices))
	}
}

func (p *problems) explainType(v violation, k *kind.Type) {
	var wanted []string
	for _, want := range k.Want {
		if want != "null" {
			wanted = append(wanted, typeNames[want])
		}
	}
	fix := "write it as in " + v.example
	switch {
	case slices.Equal(k.Want, []string{"boolean"}):
		fix = "write one of the two, without quotes"
	case slices.Equal(k.Want, []string{"string"}) && (k.Got == "number" || k.Got == "boolean"):
		fix = "put it in quotes"
	}
	p.add(
		v.at,
		"%s must be %s, but is %s; %s",
		cmp.Or(v.key, "the file"),
		strings.Join(wanted, " or "),
		describe(v.value.value),
		fix,
	)
}

func describe(value any) string {
	switch value := value.(type) {
	case nil:
		return "empty"
	case map[string]any:
		return "a mapping"
	case []any:
		return "a list"
	case string:
		return fmt.Sprintf("the text %.40q", value)
	}
	return fmt.Sprint(value)
}

func formatAll(values []any) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprint(value)
	}
	return texts
}

func decimal(number *big.Rat) string {
	value, _ := number.Float64()
	return strconv.FormatFloat(value, 'f', -1, 64)
}
