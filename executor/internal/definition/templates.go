package definition

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

const maxExpandedSteps = 100_000

// placeholder is ${NAME}, or ${NAME:text} and ${NAME:name} for a value as an SQL literal or name.
var placeholder = regexp.MustCompile(`\$\{(\w+)(?::(text|name))?\}`)

// expandTemplates replaces each entry that has `use` by its template's steps, and skips invalid entries. The names in
// using are the templates that are being expanded.
func (b *builder) expandTemplates(entries []*node, using []string) (steps []*node) {
	for _, n := range entries {
		name := n.get("use").text()
		switch template := b.project.templates[name]; {
		case n.invalid:
		case name == "":
			steps = append(steps, n)
		case template == nil:
			b.add(
				n.at,
				"unknown template %q%s",
				name,
				suggestChoice(name, slices.Sorted(maps.Keys(b.project.templates))),
			)
		case slices.Contains(using, name):
			b.add(n.at, "the template %s uses itself; remove this step", name)
		case len(n.fields) > 2 || len(n.fields) == 2 && n.get("with") == nil:
			b.add(n.at, "a step with `use` takes only `with`; make the rest parameters of the template")
		default:
			steps = append(steps, b.expandTemplates(b.instantiate(template, n), append(slices.Clip(using), name))...)
		}
		b.expansions++
		if b.expansions > maxExpandedSteps {
			b.add(n.at, "templates expand to more than %d steps; nest fewer of them", maxExpandedSteps)
			return nil
		}
	}
	return steps
}

func (b *builder) instantiate(template, use *node) (steps []*node) {
	values := map[string]*node{}
	known := template.get("parameters").texts()
	for _, f := range template.get("defaults").entries() {
		values[f.key] = f.value
		known = append(known, f.key)
	}
	for _, f := range use.get("with").entries() {
		values[f.key] = f.value
		if !slices.Contains(known, f.key) {
			b.add(f.at, "the template has no parameter %q%s", f.key, suggestChoice(f.key, known))
		}
	}
	for _, name := range known {
		if values[name] == nil {
			b.add(use.at, "the template needs the parameter %s; add it under `with`", name)
			return nil
		}
	}
	for _, n := range template.get("steps").list() {
		step := b.substitute(n, values)
		before := len(b.found)
		b.validateAs(step, compiled().step)
		if len(b.found) == before {
			step.at = use.at
			steps = append(steps, step)
		}
	}
	return steps
}

// substitute returns a copy of a node with the parameters' values in place of its placeholders. A placeholder that
// makes up a whole value keeps the parameter's type.
func (b *builder) substitute(n *node, values map[string]*node) *node {
	whole := placeholder.FindStringSubmatch(n.text())
	if whole != nil && whole[0] == n.text() && whole[2] == "" && values[whole[1]] != nil {
		return values[whole[1]]
	}
	result := &node{at: n.at, value: n.value}
	switch value := n.value.(type) {
	case string:
		result.value = b.fill(value, values, n.at)
	case []any:
		items := []any{}
		for _, item := range n.items {
			item = b.substitute(item, values)
			result.items = append(result.items, item)
			items = append(items, item.value)
		}
		result.value = items
	case map[string]any:
		entries := map[string]any{}
		for _, f := range n.fields {
			isFixed := isFixedSQLFile(f)
			f = field{b.fill(f.key, values, n.at), f.at, b.substitute(f.value, values)}
			if f.key == "sql_file" {
				f.value = new(*f.value) // it may be the node of a parameter's value
				f.value.parameters = values
				f.value.isFixedByTemplate = isFixed
			}
			result.fields = append(result.fields, f)
			entries[f.key] = f.value.value
		}
		result.value = entries
	}
	return result
}

// fill replaces the placeholders in a text.
func (b *builder) fill(text string, values map[string]*node, at Position) string {
	return placeholder.ReplaceAllStringFunc(
		text,
		func(found string) string { return b.placeholderText(found, values, at) },
	)
}

// placeholderText returns a placeholder's value as text. A list's items are joined with commas.
func (b *builder) placeholderText(found string, values map[string]*node, at Position) string {
	parts := placeholder.FindStringSubmatch(found)
	value := values[parts[1]]
	if value == nil {
		b.add(at, "the template has no parameter %q; list it under `parameters`", parts[1])
		return found
	}
	items := value.items
	if items == nil {
		items = []*node{value}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item.value)
		if number, ok := item.value.(float64); ok {
			texts[i] = strconv.FormatFloat(number, 'f', -1, 64)
		}
		switch parts[2] {
		case "text":
			texts[i] = sqltext.String(texts[i])
		case "name":
			texts[i] = sqltext.Name(texts[i])
		}
	}
	return strings.Join(texts, ", ")
}
