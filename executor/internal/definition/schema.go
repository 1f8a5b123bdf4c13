package definition

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sluice-data/sluice/docs"
)

const schemaURL = "urn:sluice:schema"

type schemas struct {
	root, included, pipeline, step *jsonschema.Schema
	source                         any // as JSON, to look up keys and examples for messages
}

var compiled = sync.OnceValue(func() schemas {
	compiler := jsonschema.NewCompiler()
	source, err := jsonschema.UnmarshalJSON(bytes.NewReader(docs.Schema))
	if err != nil {
		panic(err)
	}
	if err := compiler.AddResource(schemaURL, source); err != nil {
		panic(err)
	}
	part := func(name string) *jsonschema.Schema { return compiler.MustCompile(schemaURL + "#/$defs/" + name) }
	return schemas{
		root:     compiler.MustCompile(schemaURL),
		included: part("included"),
		pipeline: part("pipeline"),
		step:     part("step"),
		source:   source,
	}
})

// validate checks a file against the schema and marks the invalid nodes. It reports whether the file's
// sections and zones are sound enough for other checks to build on.
func (p *problems) validate(root *node, included bool) bool {
	if included {
		return p.validateAs(root, compiled().included)
	}
	return p.validateAs(root, compiled().root)
}

func (p *problems) validateAs(root *node, schema *jsonschema.Schema) bool {
	err := schema.Validate(root.value)
	if err == nil {
		return true
	}
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		p.add(root.at, "%v", err)
		return false
	}
	return p.report(root, failure, "")
}

// report explains each root cause of a failure, with the innermost example that the schema has. Its result is as for
// validate.
func (p *problems) report(root *node, failure *jsonschema.ValidationError, example string) bool {
	rule := ruleAt(failure.SchemaURL)
	example = rule.example(example)
	if len(failure.Causes) == 0 {
		path := failure.InstanceLocation
		p.explain(violation{markInvalid(root, path), rule, example}, failure)
		return len(path) > 1 && path[0] != "zones"
	}
	usable := true
	for _, cause := range failure.Causes {
		if !p.report(root, cause, example) {
			usable = false
		}
	}
	return usable
}

// markInvalid marks the nodes along a path as invalid, and returns the last one with a key that names it in messages.
func markInvalid(root *node, path []string) field {
	current := field{at: root.at, value: root}
	for _, step := range path {
		if next, ok := current.value.field(step); ok {
			current = next
		} else if i, err := strconv.Atoi(step); err == nil && i < len(current.value.items) {
			item := current.value.items[i]
			current = field{current.key + "[" + step + "]", item.at, item}
		}
		current.value.invalid = true
	}
	return current
}

// rule is one part of the schema.
type rule map[string]any

func ruleAt(url string) rule {
	current, _ := compiled().source.(map[string]any)
	_, pointer, _ := strings.Cut(url, "#")
	for _, step := range strings.Split(pointer, "/")[1:] {
		current, _ = current[step].(map[string]any)
	}
	return current
}

func (r rule) keys() []string {
	properties, _ := r["properties"].(map[string]any)
	return slices.Sorted(maps.Keys(properties))
}

func (r rule) property(key string) rule {
	properties, _ := r["properties"].(map[string]any)
	property, _ := properties[key].(map[string]any)
	return property
}

// resolved returns the rule that r refers to, or else r.
func (r rule) resolved() rule {
	if url, isReference := r["$ref"].(string); isReference {
		return ruleAt(url)
	}
	return r
}

func (r rule) example(fallback string) string {
	examples, _ := r["examples"].([]any)
	if len(examples) == 0 {
		return fallback
	}
	return "`" + strings.Join(formatAll(examples), "` or `") + "`"
}
