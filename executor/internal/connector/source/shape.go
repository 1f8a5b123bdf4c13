package source

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// Beyond these limits a value stays JSON text.
const (
	maxNesting = 16
	maxFields  = 200
)

// kinds is a set of the sorts of JSON value.
type kinds int

const (
	booleanKind kinds = 1 << iota
	integerKind
	longIntegerKind // too long for a DOUBLE
	fractionKind
	stringKind
	arrayKind
	objectKind
	opaqueKind // only text can hold it
)

// shape sums up all the values seen at one place in the records.
type shape struct {
	key      string
	isRecord bool
	kinds    kinds
	element  *shape
	keys     []string // in order of appearance
	members  map[string]*shape
	folded   map[string]string // the keys, by their lower case
	objects  int               // how many of the values here are objects with at least one key
	count    int               // how many of the parent's objects have this member
	first    int               // the number of the first of those
	// whyText says what keeps objects from being structs, if that is worth a note.
	whyText string
	// numberMayChange is set if DuckDB may spell a number here otherwise, as it does 1.10.
	numberMayChange bool
	// verbatim is set if such numbers become text, and so must keep their spelling.
	verbatim bool
}

const keysCollide = "differ only by case, or have dots that make two paths alike"

// addMember adds a key to the shape. For a record, it fails if the key cannot name a column. A nested object whose keys
// cannot name fields, or are data themselves, stays text.
func (s *shape) addMember(key string) (*shape, error) {
	member := &shape{key: key, first: s.objects}
	folded := strings.ToLower(key)
	twin, collides := s.folded[folded]
	unusable := key == "" || strings.ContainsRune(key, 0)
	switch {
	case s.isRecord && collides:
		return nil, keyCollision{twin, key}
	case s.isRecord && unusable:
		return nil, errColumnName
	case s.isRecord && len(s.keys) == grid.MaxColumns:
		return nil, errTooManyKeys
	case s.isRecord:
	case collides:
		s.keepAsText(keysCollide)
		return member, nil
	case unusable || len(s.keys) == maxFields || s.kinds&opaqueKind != 0 || grid.LooksLikeValue(key):
		s.kinds |= opaqueKind
		return member, nil
	}
	if s.members == nil {
		s.members, s.folded = map[string]*shape{}, map[string]string{}
	}
	s.keys = append(s.keys, key)
	s.members[key] = member
	s.folded[folded] = key
	return member, nil
}

func (s *shape) keepAsText(why string) {
	s.kinds |= opaqueKind
	s.whyText = why
}

// dataType is the type that holds every value of the shape. Read as VARCHAR, any value gives its JSON text.
func (s *shape) dataType() string {
	switch s.kinds {
	case booleanKind:
		return "BOOLEAN"
	case integerKind, longIntegerKind, integerKind | longIntegerKind:
		return "BIGINT"
	case fractionKind, fractionKind | integerKind:
		return "DOUBLE"
	case arrayKind:
		return s.element.dataType() + "[]"
	case objectKind:
		var fields []string
		for _, key := range s.keys {
			fields = append(fields, sqltext.Name(key)+" "+s.members[key].dataType())
		}
		if len(fields) > 0 {
			return "STRUCT(" + strings.Join(fields, ", ") + ")"
		}
	}
	return textType
}

// place is where a shape lies in its column, and the type that an earlier load gave it, if any.
type place struct {
	path string
	// key is the nearest key above the shape.
	key     string
	earlier coltype.Type
}

// walk visits a shape and then, unless that has become text, what lies in it.
func (s *shape) walk(at place, visit func(*shape, place)) {
	visit(s, at)
	switch s.kinds {
	case arrayKind:
		s.element.walk(place{coltype.ElementPath(at.path), at.key, at.earlier.Element()}, visit)
	case objectKind:
		for _, key := range s.keys {
			earlier, _ := at.earlier.Field(key)
			s.members[key].walk(place{coltype.FieldPath(at.path, key), key, earlier}, visit)
		}
	}
}

// at returns the shape of the value that a pointer leads to, or nil if that lies within JSON text.
func (s *shape) at(pointer jsontext.Pointer) *shape {
	for token := range pointer.Tokens() {
		switch {
		case s == nil:
			return nil
		case s.isRecord || s.kinds == objectKind:
			s = s.members[token]
		case s.kinds == arrayKind:
			s = s.element
		default:
			return nil
		}
	}
	return s
}

// separatePaths keeps an object as text if one of its fields would have the name of another column or field.
// Iceberg calls the field b of a "a.b", which is also a key that JSON may have.
func (s *shape) separatePaths() {
	dotted := slices.DeleteFunc(slices.Clone(s.keys), func(key string) bool { return !strings.Contains(key, ".") })
	for _, key := range s.keys {
		member := s.members[key]
		if member.kinds != objectKind && member.kinds != arrayKind {
			continue
		}
		for _, other := range dotted {
			if rest, found := strings.CutPrefix(other, key+"."); found && member.hasPath(rest) {
				member.keepAsText(keysCollide)
			}
		}
		for member.kinds == arrayKind {
			member = member.element
		}
		if member.kinds == objectKind {
			member.separatePaths()
		}
	}
}

// hasPath reports whether Iceberg's name for something in the shape starts like a path.
func (s *shape) hasPath(path string) bool {
	startsLike := func(key string) bool {
		return strings.HasPrefix(path+".", key+".") || strings.HasPrefix(key, path+".")
	}
	switch s.kinds {
	case arrayKind:
		return startsLike("element") || s.element.hasPath(path)
	case objectKind:
		return slices.ContainsFunc(s.keys, startsLike)
	}
	return false
}
