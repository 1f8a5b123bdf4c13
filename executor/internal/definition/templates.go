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

// expanded returns entries with each `use` replaced by its template's steps. It passes over flawed ones.
func (b *builder) expanded(entries []*node, using []string) (steps []*node) {
	for _, n := range entries {
		name := n.get("use").text()
		switch template := b.project.templates[name]; {
		case n.flawed:
		case name == "":
			steps = append(steps, n)
		case template == nil:
			b.add(n.at, "unknown template %q%s", name, choose(name, slices.Sorted(maps.Keys(b.project.templates))))
		case slices.Contains(using, name):
			b.add(n.at, "the template %s uses itself; remove this step", name)
		case len(n.fields) > 2 || len(n.fields) == 2 && n.get("with") == nil:
			b.add(n.at, "a step with `use` takes only `with`; make the rest parameters of the template")
		default:
			steps = append(steps, b.expanded(b.instantiate(template, n), append(slices.Clip(using), name))...)
		}
		if b.expansions++; b.expansions > maxExpandedSteps {
			b.add(n.at, "templates expand to more than %d steps; nest fewer of them", maxExpandedSteps)
			return nil
		}
	}
	return steps
}

func (b *builder) instantiate(template, use *node) (steps []*node) {
	values, known := map[string]*node{}, template.get("parameters").texts()
	for _, f := range template.get("defaults").entries() {
		values[f.key], known = f.value, append(known, f.key)
	}
	for _, f := range use.get("with").entries() {
		if values[f.key] = f.value; !slices.Contains(known, f.key) {
			b.add(f.at, "the template has no parameter %q%s", f.key, choose(f.key, known))
		}
	}
	for _, name := range known {
		if values[name] == nil {
			b.add(use.at, "the template needs the parameter %s; add it under `with`", name)
			return nil
		}
	}
	for _, n := range template.get("steps").list() {
		step := b.filled(n, values)
		before := len(b.found)
		if b.validateAs(step, compiled().step); len(b.found) == before {
			step.at = use.at
			steps = append(steps, step)
		}
	}
	return steps
}

// filled returns a copy of a node with the parameters' values in it. A placeholder that is a whole value keeps its type.
func (b *builder) filled(n *node, values map[string]*node) *node {
	if whole := placeholder.FindStringSubmatch(
		n.text(),
	); whole != nil && whole[0] == n.text() && whole[2] == "" &&
		values[whole[1]] != nil {
		return values[whole[1]]
	}
	fill := func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(found string) string { return b.spelt(found, values, n.at) })
	}
	result := &node{at: n.at, value: n.value}
	switch value := n.value.(type) {
	case string:
		result.value = fill(value)
	case []any:
		items := []any{}
		for _, item := range n.items {
			item = b.filled(item, values)
			result.items, items = append(result.items, item), append(items, item.value)
		}
		result.value = items
	case map[string]any:
		entries := map[string]any{}
		for _, f := range n.fields {
			f = field{fill(f.key), f.at, b.filled(f.value, values)}
			result.fields, entries[f.key] = append(result.fields, f), f.value.value
		}
		result.value = entries
	}
	return result
}

// spelt returns a placeholder's value as text, and a list's with commas between.
func (b *builder) spelt(found string, values map[string]*node, at Position) string {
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
		if quote := map[string]func(string) string{"text": sqltext.String, "name": sqltext.Name}[parts[2]]; quote != nil {
			texts[i] = quote(texts[i])
		}
	}
	return strings.Join(texts, ", ")
}
