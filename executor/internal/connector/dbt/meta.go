package dbt

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// meta is what a project's authors have written under that key. It may hold anything.
type meta map[string]any

// meta returns all meta of a node or a column. The tag pii counts as `pii: true`.
func (c configured) meta() meta {
	merged := meta{}
	maps.Copy(merged, c.Meta)
	maps.Copy(merged, c.Config.Meta)
	isPII := func(tag string) bool { return strings.EqualFold(tag, "pii") || strings.EqualFold(tag, "contains_pii") }
	if slices.ContainsFunc(slices.Concat(texts(c.Tags), texts(c.Config.Tags)), isPII) {
		merged["pii"] = true
	}
	return merged
}

// class returns the class that a column's meta gives it, or "". If the meta is meant for Sluice and names no class,
// the column is unclassified and isUnderstood is false.
func (m meta) class() (class catalog.Class, isUnderstood bool) {
	own := m["sluice"]
	if nested, isMap := own.(map[string]any); isMap {
		own = nested["class"]
	}
	for _, value := range []any{own, m["sluice_class"], m["class"]} {
		if class := asClass(value); class != "" {
			return class, true
		}
	}
	if m["sluice"] != nil || m["sluice_class"] != nil {
		return catalog.Unclassified, false
	}
	if m.saysPersonal() {
		return catalog.Identifier, true
	}
	return "", true
}

func (m meta) saysPersonal() bool { return isSet(m["pii"]) || isSet(m["contains_pii"]) }

func asClass(value any) catalog.Class {
	text, _ := value.(string)
	class := catalog.Class(strings.ToLower(text))
	if class.Restricted() || class == catalog.Public {
		return class
	}
	return ""
}

// isSet reports whether a flag says yes. Some teams write the kind of data in its place, as in `pii: email`.
func isSet(flag any) bool {
	if text, isText := flag.(string); isText {
		return !slices.Contains([]string{"", "false", "no", "none"}, strings.ToLower(text))
	}
	return flag != nil && flag != false && flag != 0.0
}

// texts returns a value that is a text, or the texts in one that is a list.
func texts(value any) (all []string) {
	switch value := value.(type) {
	case string:
		if value != "" {
			return []string{value}
		}
	case []any:
		for _, item := range value {
			all = append(all, texts(item)...)
		}
	}
	return all
}
