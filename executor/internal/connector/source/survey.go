package source

import (
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-data/sluice/executor/internal/connector/jsonnumber"
)

// jsonProblem is valid JSON that cannot be loaded faithfully. It never quotes the file.
type jsonProblem string

func (p jsonProblem) Error() string { return string(p) }

const (
	errNotRecord   jsonProblem = "a record is not an object; write an array of objects, or one object a line"
	errAfterArray  jsonProblem = "more follows the array; write one array of objects, or one object a line"
	errColumnName  jsonProblem = "a key is empty or has a NUL character, and cannot name a column; rename it"
	errTooManyKeys jsonProblem = "the records have more than 10,000 different keys; " +
		"write objects whose keys are column names"
	errLongNumber jsonProblem = "a number has more digits than a double keeps; " +
		"put it in quotes, or declare its column as double to round it"
)

// keyCollision is two keys of records that would name one column.
type keyCollision struct{ first, second string }

func (keyCollision) Error() string { return "a key differs from an earlier one only by case" }

// survey walks the JSON of one file and notes the shapes of its values.
type survey struct {
	*jsontext.Decoder
	// mayRound reports whether the user has asked for a column to be a double.
	mayRound func(key string) bool
	column   string // the top-level key being read
	largest  int64  // the bytes of the largest record
}

func (s *survey) file(records *shape) error {
	array := s.PeekKind() == '['
	if array {
		if _, err := s.ReadToken(); err != nil {
			return err
		}
	}
	for s.PeekKind() == '{' {
		start := s.InputOffset()
		if err := s.object(records); err != nil {
			return err
		}
		s.largest = max(s.largest, s.InputOffset()-start)
	}
	unexpected := errNotRecord
	token, err := s.ReadToken()
	if err == nil && token.Kind() == ']' {
		unexpected = errAfterArray
		_, err = s.ReadToken()
	}
	switch {
	case err == nil:
		return unexpected
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

func (s *survey) value(into *shape) error {
	if s.StackDepth() > maxNesting {
		into.kinds |= opaqueKind
	}
	switch s.PeekKind() {
	case '{':
		return s.object(into)
	case '[':
		return s.array(into)
	}
	raw, err := s.ReadValue()
	if err != nil {
		return err
	}
	switch raw.Kind() {
	case '"':
		into.kinds |= stringKind
	case 't', 'f':
		into.kinds |= booleanKind
	case '0':
		into.kinds |= numberKind(raw)
		if !jsonnumber.MayChange(raw) {
			return nil
		}
		into.numberMayChange = true
		if jsonnumber.LosesDigits(raw) && !s.mayRound(s.column) {
			return errLongNumber
		}
	}
	return nil
}

func (s *survey) array(into *shape) error {
	into.kinds |= arrayKind
	if into.element == nil {
		into.element = &shape{}
	}
	return s.enclosed(']', func() error { return s.value(into.element) })
}

func (s *survey) object(into *shape) error {
	into.kinds |= objectKind
	counted := false
	return s.enclosed('}', func() error {
		if !counted {
			into.objects++
			counted = true
		}
		raw, err := s.ReadValue()
		if err != nil {
			return err
		}
		key := raw[1 : len(raw)-1]
		if bytes.IndexByte(key, '\\') >= 0 {
			if key, err = jsontext.AppendUnquote(nil, raw); err != nil {
				return err
			}
		}
		member, known := into.members[string(key)]
		if !known {
			if member, err = into.addMember(string(key)); err != nil {
				return err
			}
		}
		member.count++
		if into.isRecord {
			s.column = member.key
		}
		return s.value(member)
	})
}

// enclosed reads an array or an object, and calls item for each element or member.
func (s *survey) enclosed(end jsontext.Kind, item func() error) error {
	if _, err := s.ReadToken(); err != nil {
		return err
	}
	for s.PeekKind() != end {
		if err := item(); err != nil {
			return err
		}
	}
	_, err := s.ReadToken()
	return err
}

func numberKind(raw []byte) kinds {
	switch {
	case bytes.ContainsAny(raw, ".eE"):
		return fractionKind
	case len(raw) <= jsonnumber.DoubleDigits:
		return integerKind
	}
	if _, err := strconv.ParseInt(string(raw), 10, 64); err != nil {
		return opaqueKind
	}
	return longIntegerKind
}
