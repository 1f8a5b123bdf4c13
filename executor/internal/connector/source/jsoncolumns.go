package source

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
)

// jsonInputs makes a column of each key of the records.
func (in *inspection) jsonInputs(first File, records *shape) ([]input, error) {
	switch {
	case len(records.keys) == 0:
		return nil, fault.Invalidf("%s has no record with a key, so its columns are unknown; add one", first.Name)
	case in.FixedKeys:
	case in.gridOptions().ValueAmong(records.keys) != 0, in.NamesNeedProof && records.keysMayBeData("", in.isKnownName):
		return nil, fault.Invalidf(
			"%s: the keys of its records look like data; write an array of objects, or one object a line, "+
				"whose keys are column names or, if they are, set %s",
			first.Name,
			dialect.Fix("fixed_keys"),
		)
	}
	records.separatePaths()
	in.shapes = map[string]*shape{}
	inputs := make([]input, len(records.keys))
	for i, key := range records.keys {
		member := records.members[key]
		name := strings.ToLower(key)
		in.shapes[name] = member
		if err := in.settleObjects(first, member); err != nil {
			return nil, err
		}
		inputs[i] = input{name: key, dataType: member.dataType(), ownType: member.dataType()}
		if member.kinds == stringKind {
			inputs[i].guess = temporalForms
		}
		// As text, a value can be checked against the type that it must have.
		if fixed := in.Types[name]; fixed != "" && fixed != inputs[i].dataType && !coltype.Nested(fixed) {
			inputs[i].dataType = textType
		}
	}
	return inputs, nil
}

// markVerbatimNumbers finds the numbers that become text and whose spelling DuckDB may change, and reports whether
// there are any.
func (in *inspection) markVerbatimNumbers(records *shape) (found bool) {
	for _, key := range records.keys {
		fixed, _ := coltype.Parse(in.Types[strings.ToLower(key)]) // it is zero for a column without one
		records.members[key].walk(place{earlier: fixed}, func(s *shape, at place) {
			s.verbatim = s.numberMayChange && (at.earlier.Kind == textType || s.dataType() == textType)
			found = found || s.verbatim
		})
	}
	return found
}

func (in *inspection) isKnownName(key string) bool {
	return in.declaredNames[strings.ToLower(key)] || in.seenNames[strings.ToLower(key)]
}

// settleObjects keeps as JSON text the objects of a column that its table has as text, and those whose keys may be
// data.
func (in *inspection) settleObjects(first File, column *shape) (err error) {
	name := strings.ToLower(column.key)
	fixed := in.Types[name] != ""
	column.walk(place{key: column.key, earlier: in.earlierType(name)}, func(s *shape, at place) {
		isKnown := func(key string) bool {
			_, known := at.earlier.Field(key)
			return known
		}
		switch {
		case s.kinds&(objectKind|arrayKind) == 0:
		case fixed && at.earlier.Kind == textType && !slices.Contains(in.Traits[name].Empty, at.path):
			s.keepAsText("")
		case s.kinds == objectKind && in.NamesNeedProof && !in.FixedKeys && s.keysMayBeData(at.key, isKnown):
			s.keepAsText(keysVary)
		}
		if fixed && s.whyText != "" && at.earlier.Kind == coltype.Struct {
			err = fault.Invalidf(
				"%s: the column %q has objects whose keys %s, and its table has them as structs; correct the keys%s",
				first.Name,
				column.key,
				s.whyText,
				fixForKeys(s.whyText),
			)
		}
	})
	return err
}

func fixForKeys(why string) string {
	if why != keysVary {
		return ""
	}
	return "; if they are names, set " + dialect.Fix("fixed_keys")
}

// earlierType is the type that a column must have or, failing that, the one that it had. It is zero for a new column.
func (in *inspection) earlierType(name string) coltype.Type {
	dataType := in.Types[name]
	for _, c := range in.Before {
		if dataType == "" && strings.EqualFold(c.Name, name) {
			dataType = c.Type
		}
	}
	earlier, _ := coltype.Parse(dataType)
	return earlier
}

// addShape records in a column which of its JSON paths have had no value, and a remark if parts of it stay text.
func (in *inspection) addShape(c *column, values *shape) {
	c.null = values.kinds == 0
	valued := map[string]bool{}
	values.walk(place{}, func(s *shape, at place) {
		valued[at.path] = s.kinds != 0
		switch twin := s.keyWithSpaces(); {
		case s.whyText != "":
			c.remark = "has objects that are kept as JSON text, since their keys " + s.whyText + fixForKeys(s.whyText)
		case twin != "":
			c.remark = "has the field " + strconv.Quote(twin) + ", which only spaces tell from another"
		case !c.fixed && s.kinds&stringKind != 0 && s.kinds&(integerKind|fractionKind) != 0:
			c.remark = "has numbers that are kept as text, since they stand among strings"
		}
	})
	now, err := coltype.Parse(c.dataType)
	if err != nil || len(now.Fields) == 0 {
		return
	}
	had := map[string]string{}
	if c.fixed {
		had = in.earlierType(c.key()).Paths()
	}
	paths := now.Paths()
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if paths[path] == textType && !valued[path] && (had[path] == "" || slices.Contains(c.trait.Empty, path)) {
			c.emptyPaths = append(c.emptyPaths, path)
		}
	}
}

// keyWithSpaces returns a key that differs from another only by surrounding spaces, or "".
func (s *shape) keyWithSpaces() string {
	for _, key := range s.keys {
		trimmed := strings.TrimSpace(key)
		if s.kinds == objectKind && trimmed != key && s.folded[strings.ToLower(trimmed)] != "" {
			return key
		}
	}
	return ""
}
