package definition

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

func (b *builder) command(n *node) *Command {
	if n.get("command") == nil {
		return nil
	}
	c := &Command{
		Run:     n.get("command").texts(),
		Env:     n.get("env").texts(),
		Format:  valueOr(n.get("format"), "arrow"),
		Outputs: map[string][]catalog.Column{},
	}
	for _, input := range n.get("inputs").oneOrMany() {
		if name := b.tableName(input.text(), input.at); !slices.Contains(c.Inputs, name) {
			c.Inputs = append(c.Inputs, name)
		}
	}
	if i := slices.IndexFunc(c.Env, func(name string) bool { return strings.HasPrefix(name, "SLUICE_") }); i >= 0 {
		b.add(n.get("env").at, "%s is Sluice's own, and is not passed on; remove it", c.Env[i])
	}
	return c
}

func (b *builder) addOutput(c *Command, step *Step, n *node) {
	for _, f := range b.checkUnique(n.get("columns").entries(), "column") {
		element, isList := strings.CutSuffix(f.value.text(), "[]")
		duckType, err := EngineType(element)
		b.check(f.at, err)
		if isList {
			duckType += "[]"
		}
		c.Outputs[step.To] = append(c.Outputs[step.To], catalog.Column{Name: f.key, Type: duckType})
	}
	c.Order = append(c.Order, step.To)
	if len(c.Outputs[step.To]) == 0 {
		b.add(
			n.at,
			"the gate judges a command before it runs, and so must know its result; declare it as in `columns: {id: "+
				"integer, score: double}`",
		)
	}
}
