package coltype

import (
	"slices"
	"strings"
)

// Text is the type of a source's column when its values fit no other type, or it has none.
const Text = "VARCHAR"

// IsNumber reports whether a type is one that a source's numbers can have.
func IsNumber(duckType string) bool {
	return duckType == "DOUBLE" || duckType == "INTEGER" || strings.HasSuffix(duckType, "INT") ||
		strings.HasPrefix(duckType, Decimal) && !strings.HasSuffix(duckType, "]")
}

// Field returns the type of a struct's field. It ignores the case of the name.
func (t Type) Field(name string) (Type, bool) {
	at := t.fieldIndex(name)
	if at < 0 {
		return Type{}, false
	}
	return t.Fields[at].Type, true
}

func (t Type) fieldIndex(name string) int {
	if t.Kind != Struct {
		return -1
	}
	return slices.IndexFunc(t.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Element returns the type of a list's elements, and the zero Type for anything else.
func (t Type) Element() Type {
	if t.Kind != List {
		return Type{}
	}
	return t.Fields[0].Type
}

// FieldPath names a field of the struct at a path, as in ".box.w". A column's own path is "".
func FieldPath(path, name string) string { return path + "." + strings.ToLower(name) }

// ElementPath names the elements of the list at a path.
func ElementPath(path string) string { return path + "[]" }

// Paths returns the path of every part of the type, with that part's kind.
func (t Type) Paths() map[string]string {
	paths := map[string]string{}
	t.addPaths("", paths)
	return paths
}

func (t Type) addPaths(path string, paths map[string]string) {
	paths[path] = t.Kind
	switch t.Kind {
	case List:
		t.Element().addPaths(ElementPath(path), paths)
	case Struct:
		for _, f := range t.Fields {
			f.Type.addPaths(FieldPath(path, f.Name), paths)
		}
	}
}

// Extend returns t with the fields that only other has, at any depth. The open paths are those whose type is still
// undecided: where t has Text at one of them, it takes other's type.
func (t Type) Extend(other Type, open []string) Type { return t.extend(other, "", open) }

func (t Type) extend(other Type, path string, open []string) Type {
	if t.Kind == Text && slices.Contains(open, path) {
		return other
	}
	if t.Kind != other.Kind {
		return t
	}
	t.Fields = slices.Clone(t.Fields)
	switch t.Kind {
	case List:
		t.Fields[0].Type = t.Element().extend(other.Element(), ElementPath(path), open)
	case Struct:
		for _, f := range other.Fields {
			if at := t.fieldIndex(f.Name); at >= 0 {
				t.Fields[at].Type = t.Fields[at].Type.extend(f.Type, FieldPath(path, f.Name), open)
			} else {
				t.Fields = append(t.Fields, f)
			}
		}
	}
	return t
}
