package definition

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice-data/sluice/internal/nesting"
)

// maxAliasGrowth is how many values aliases may add to a file.
const maxAliasGrowth = 500_000

type parser struct {
	*problems
	file    string
	maxSize int
	// anchors holds nil for an anchor whose value is still being read.
	anchors map[*yaml.Node]*node
	failed  bool
	depth   int
}

// parse reads one YAML document. It returns nil, after reporting a problem, if the document is unusable.
func parse(file string, content []byte, found *problems) *node {
	found.findInvisible(file, content)
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	root := &node{at: Position{file, 1}}
	p := parser{problems: found, file: file, maxSize: len(content) + maxAliasGrowth, anchors: map[*yaml.Node]*node{}}
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			found.addSyntaxError(file, content, err)
			return nil
		case root.value == nil:
			root = p.convert(document.Content[0])
		case document.Content[0].ShortTag() != "!!null":
			p.fail(&document, "a second YAML document starts here; remove the --- or move the rest to an included file")
		}
		if p.failed {
			return nil
		}
	}
}

func (p *parser) position(y *yaml.Node) Position { return Position{p.file, y.Line} }

func (p *parser) fail(y *yaml.Node, format string, args ...any) {
	p.add(p.position(y), format, args...)
	p.failed = true
}

func (p *parser) convert(y *yaml.Node) *node {
	n := &node{at: p.position(y), size: 1}
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > nesting.Max {
		if !p.failed {
			p.fail(y, "this is nested over %d levels deep; flatten it", nesting.Max)
		}
		return n
	}
	if y.Kind == yaml.AliasNode {
		target, known := p.anchors[y.Alias]
		if !known {
			return p.convert(y.Alias)
		}
		if target == nil {
			p.fail(y, "the alias *%s is used inside its own anchor; remove it", y.Value)
			return n
		}
		return target
	}
	if y.Anchor != "" {
		p.anchors[y] = nil
		defer func() { p.anchors[y] = n }()
	}
	if tag := y.ShortTag(); !strings.HasPrefix(tag, "!!") {
		p.fail(y, "the YAML tag %s is not supported; remove it, or put the text in quotes", tag)
	}
	switch y.Kind {
	case yaml.MappingNode:
		p.fillMapping(n, y)
	case yaml.SequenceNode:
		p.fillList(n, y)
	default:
		n.value = p.scalar(y)
		n.written = y.Value
		p.noteInvisible(y)
	}
	if n.size > p.maxSize {
		if !p.failed {
			p.fail(y, "aliases expand to more than %d values here; nest fewer of them", maxAliasGrowth)
		}
		*n = node{at: n.at, size: 1}
	}
	return n
}

func (p *parser) fillList(n *node, y *yaml.Node) {
	values := make([]any, 0, len(y.Content))
	for _, child := range y.Content {
		item := p.convert(child)
		n.items = append(n.items, item)
		values = append(values, item.value)
		n.size += item.size
	}
	n.value = values
}

func (p *parser) scalar(y *yaml.Node) any {
	switch y.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(y.Value, "true")
	case "!!int", "!!float":
		// Decimal comes first, because YAML would read 010 as eight.
		number, err := strconv.ParseFloat(y.Value, 64)
		if err != nil {
			err = y.Decode(&number)
		}
		if err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
			p.fail(y, "%s is not a finite number; write one in digits", y.Value)
		}
		return number
	}
	if strings.ContainsRune(y.Value, 0) {
		p.fail(y, "this text contains a NUL character; remove it")
	}
	return y.Value
}
