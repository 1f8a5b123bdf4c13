package definition

// node is a YAML value with its position, after aliases and merge keys have been resolved.
// Its accessors accept a nil node, which stands for an absent key.
type node struct {
	at Position
	// value is the same data as JSON would give it, for the schema: nil, bool, float64, string, []any or
	// map[string]any.
	value any
	// written is a scalar's text in the file.
	written string
	fields  []field
	items   []*node
	// size counts the nodes in and below this one, once for each alias.
	size int
	// invalid is set if the schema rejects this node or one below it.
	invalid bool
	// parameters is set for a template's `sql_file`, since its placeholders are filled in once the file is read.
	// isFixedByTemplate is set if no parameter has a say in the file's name.
	parameters        map[string]*node
	isFixedByTemplate bool
}

// field is an entry of a mapping, with the position of its key.
type field struct {
	key   string
	at    Position
	value *node
}

func (n *node) field(key string) (field, bool) {
	for _, f := range n.entries() {
		if f.key == key {
			return f, true
		}
	}
	return field{}, false
}

func (n *node) get(key string) *node {
	f, _ := n.field(key)
	return f.value
}

func (n *node) entries() []field {
	if n == nil {
		return nil
	}
	return n.fields
}

func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

func (n *node) oneOrMany() []*node {
	if n.text() != "" {
		return []*node{n}
	}
	return n.list()
}

func (n *node) text() string { return valueOr(n, "") }

func (n *node) number() float64 { return valueOr(n, 0.0) }

func (n *node) texts() []string {
	texts := []string{}
	for _, item := range n.list() {
		texts = append(texts, item.text())
	}
	return texts
}

func (n *node) textsOrOne() []string {
	if n.text() != "" {
		return []string{n.text()}
	}
	return n.texts()
}

func valueOr[T any](n *node, fallback T) T {
	if n != nil {
		if value, ok := n.value.(T); ok {
			return value
		}
	}
	return fallback
}
