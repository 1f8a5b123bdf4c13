package source

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
)

// This file tells keys that name fields, as in {"city": "Ulm"}, from keys that are data, as in {"Ann Ames": "sister"}.
// Names are stored unencrypted, so a protected load must not turn keys that may be data into names.

const keysVary = "may be data, which would be stored in clear as names"

// keyStyle is how a key is written. The field names of one program usually share a style.
type keyStyle struct {
	casing           grid.Casing
	spaced, numbered bool
}

var longNumber = regexp.MustCompile(`\d{3}`)

// styleOf returns a key's style. It ignores the prefixes that programs put before a name, as in _id and @type.
func styleOf(key string) keyStyle {
	name := strings.TrimLeft(key, "_@$#")
	return keyStyle{grid.CasingOf(name), strings.Contains(name, " "), longNumber.MatchString(name)}
}

// plainStyle is that of city, postCode and post_code.
var plainStyle = keyStyle{casing: grid.LowerCase}

// keysMayBeData reports whether any key that is not already known may be data. A key that nearly all objects have is a
// name. A rarer key is an optional field if it has the style of those, unless most objects have a key of their own. For
// a single object, the only model of style is the key above it, which is "" for a record.
func (s *shape) keysMayBeData(keyAbove string, isKnown func(key string) bool) bool {
	unknown := slices.DeleteFunc(slices.Clone(s.keys), isKnown)
	if len(unknown) == 0 {
		return false
	}
	var models []string
	switch {
	case s.objects > 1:
		isRare := func(key string) bool { return 5*s.members[key].count < 4*s.objects }
		models = slices.DeleteFunc(slices.Clone(s.keys), isRare)
		if len(models) == 0 || s.bringsOwnKeys(unknown) {
			return true
		}
	case s.isRecord:
		models = slices.DeleteFunc(
			slices.Clone(s.keys),
			func(key string) bool { return !isKnown(key) && !grid.IsUsualName(key) },
		)
		if len(models) == 0 && s.holdsOnlyObjects() {
			return true
		}
	default:
		models = []string{keyAbove}
	}
	styles := map[keyStyle]bool{plainStyle: true}
	for _, key := range models {
		styles[styleOf(key)] = true
	}
	return slices.ContainsFunc(
		unknown,
		func(key string) bool { return !styles[styleOf(key)] && !grid.IsUsualName(key) },
	)
}

// bringsOwnKeys reports whether most objects have one of these keys that no other object has.
func (s *shape) bringsOwnKeys(keys []string) bool {
	owners := map[int]bool{}
	for _, key := range keys {
		if member := s.members[key]; member.count == 1 && !grid.IsUsualName(key) {
			owners[member.first] = true
		}
	}
	return len(owners) >= 3 && 2*len(owners) > s.objects
}

// holdsOnlyObjects reports whether every member is an object, as in a file that has each record under its own key.
func (s *shape) holdsOnlyObjects() bool {
	return len(s.keys) > 1 &&
		!slices.ContainsFunc(s.keys, func(key string) bool { return s.members[key].kinds&objectKind == 0 })
}
