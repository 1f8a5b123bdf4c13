// Package diagram writes a lineage graph as DOT or Mermaid. Names appear only in escaped labels.
package diagram

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/lineage"
)

// Formats maps a format's name to its writer.
var Formats = map[string]func(lineage.Graph) string{"dot": dot, "mermaid": mermaid}

// Label returns a node's display name, with its area or its classes.
func Label(n lineage.Node) string {
	text := n.Name
	if n.Kind == catalog.KindColumn {
		text += "." + n.Column
	}
	if n.Namespace != "" {
		text += " in " + n.Namespace
	}
	classes := strings.ReplaceAll(strings.Trim(fmt.Sprint(n.Classes), "[]"), " ", ", ")
	if len(n.Places) > 0 {
		text += " (" + strings.Join(n.Places, " and ") + ")"
	}
	if n.Inferred {
		classes += ", inferred"
	}
	if n.Kind == catalog.Dropped {
		return text + " [dropped]"
	}
	if detail := string(n.Area) + classes; detail != "" {
		text += " [" + detail + "]"
	}
	return text
}

// Remark says how an edge differs from a plain, traced flow, or is "".
func Remark(e lineage.Edge) string {
	var remarks []string
	if e.Kind == catalog.EdgeIndirect {
		remarks = append(remarks, strings.TrimSuffix("indirect: "+strings.Join(e.Uses, ", "), ": "))
	}
	if e.Kind == catalog.EdgeDirect && len(e.Uses) > 0 {
		remarks = append(remarks, "counted")
	}
	if e.Reported {
		remarks = append(remarks, "reported")
	}
	if e.Coarse {
		remarks = append(remarks, "coarse")
	}
	return strings.Join(remarks, "; ")
}

// isSensitive reports whether a node is protected or has a restricted class. Diagrams highlight such nodes.
func isSensitive(n lineage.Node) bool {
	return n.Area == catalog.Protected || slices.ContainsFunc(n.Classes, catalog.Class.Restricted)
}

// nodeIndexes maps each node's id to its index, by which a diagram refers to it.
func nodeIndexes(g lineage.Graph) map[string]int {
	byID := map[string]int{}
	for i, n := range g.Nodes {
		byID[n.ID] = i
	}
	return byID
}

// escape replaces every character that a format might read as syntax by an entity. entity is its format, as in "&#%d;".
func escape(text, entity string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsControl(r):
			b.WriteByte(' ')
		case r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,:_-/[]", r):
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, entity, r)
		}
	}
	return b.String()
}

func dot(g lineage.Graph) string {
	// Graphviz reads its backslash escapes after the entities.
	quote := func(text string) string { return `"` + escape(strings.ReplaceAll(text, `\`, `\\`), "&#%d;") + `"` }
	var b strings.Builder
	b.WriteString("digraph lineage {\n  rankdir=LR;\n  node [shape=box];\n")
	for i, n := range g.Nodes {
		style := ""
		if isSensitive(n) {
			style = ", style=filled, fillcolor=mistyrose"
		}
		fmt.Fprintf(&b, "  n%d [label=%s%s];\n", i, quote(Label(n)), style)
	}
	number := nodeIndexes(g)
	for _, e := range g.Edges {
		style := ""
		if remark := Remark(e); remark != "" {
			style = " [style=dashed, label=" + quote(remark) + "]"
		}
		fmt.Fprintf(&b, "  n%d -> n%d%s;\n", number[e.From], number[e.To], style)
	}
	return b.String() + "}\n"
}

func mermaid(g lineage.Graph) string {
	var b strings.Builder
	b.WriteString("flowchart LR\n  classDef guarded fill:#ffe4e1,color:#000\n")
	for i, n := range g.Nodes {
		style := ""
		if isSensitive(n) {
			style = ":::guarded"
		}
		fmt.Fprintf(&b, "  n%d[\"%s\"]%s\n", i, escape(Label(n), "#%d;"), style)
	}
	number := nodeIndexes(g)
	for _, e := range g.Edges {
		arrow := "-->"
		if remark := Remark(e); remark != "" {
			arrow = `-.->|"` + escape(remark, "#%d;") + `"|`
		}
		fmt.Fprintf(&b, "  n%d %s n%d\n", number[e.From], arrow, number[e.To])
	}
	return b.String()
}
