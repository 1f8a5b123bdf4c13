package definition

import "go.yaml.in/yaml/v3"

// fillMapping keeps keys in file order. A mapping's own keys win over merged ones, and earlier merges over later.
func (p *parser) fillMapping(n *node, y *yaml.Node) {
	own := p.ownKeys(y)
	values := make(map[string]any, len(own))
	put := func(f field) {
		if _, taken := values[f.key]; !taken {
			n.fields = append(n.fields, f)
			values[f.key] = f.value.value
		}
	}
	for i := 0; i < len(y.Content) && n.size <= p.maxSize; i += 2 {
		key := y.Content[i]
		value := p.convert(y.Content[i+1])
		n.size += value.size
		if key.ShortTag() != "!!merge" {
			put(field{keyText(key), p.position(key), value})
			continue
		}
		for _, f := range p.merged(key, value) {
			if _, overridden := own[f.key]; !overridden {
				put(f)
			}
		}
	}
	n.value = values
}

// ownKeys checks the keys that are written in the mapping itself, and returns their lines.
func (p *parser) ownKeys(y *yaml.Node) map[string]int {
	lines := make(map[string]int, len(y.Content)/2)
	for i := 0; i < len(y.Content); i += 2 {
		key, value := y.Content[i], y.Content[i+1]
		name := keyText(key)
		p.noteInvisible(key)
		switch first, taken := lines[name]; {
		case name == "":
			p.fail(key, "a key must be a name; write one before the colon, and put text with braces in quotes")
		case taken:
			p.add(p.position(key), "the key %q is already set at line %d; remove one", name, first)
		case y.Style&yaml.FlowStyle != 0 && value.ShortTag() == "!!null" && value.Value == "":
			p.fail(
				key,
				"%q has no value; inside { }, write `key: value` and put quotes around text that contains a comma",
				name,
			)
		default:
			lines[name] = key.Line
		}
	}
	return lines
}

// merged returns the fields that a YAML merge key (<<) brings in.
func (p *parser) merged(key *yaml.Node, value *node) []field {
	if value.size > p.maxSize {
		return nil
	}
	mappings := value.items
	if mappings == nil {
		mappings = []*node{value}
	}
	var fields []field
	for _, mapping := range mappings {
		if _, ok := mapping.value.(map[string]any); !ok && !p.failed {
			p.fail(key, "<< merges mappings only; give it an alias of one, such as <<: *defaults")
		}
		fields = append(fields, mapping.fields...)
	}
	return fields
}

func keyText(key *yaml.Node) string {
	if key.Kind == yaml.AliasNode {
		return key.Alias.Value
	}
	return key.Value
}
