package source

import (
	"strings"

	"github.com/sluice-data/sluice/executor/internal/source/grid"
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
	folded   map[string]bool // the keys in lower case
}

// addMember returns nil for a key that cannot name a column. A nested object whose keys cannot name fields,
// or are data themselves, stays text.
func (s *shape) addMember(key string) *shape {
	member, folded := &shape{key: key}, strings.ToLower(key)
	unusable := key == "" || strings.ContainsRune(key, 0) || s.folded[folded]
	switch {
	case s.isRecord && (unusable || len(s.keys) == grid.MaxColumns):
		return nil
	case !s.isRecord && (unusable || len(s.keys) == maxFields || s.kinds&opaqueKind != 0 || grid.LooksLikeValue(key)):
		s.kinds |= opaqueKind
		return member
	case s.members == nil:
		s.members, s.folded = map[string]*shape{}, map[string]bool{}
	}
	s.keys, s.members[key], s.folded[folded] = append(s.keys, key), member, true
	return member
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
