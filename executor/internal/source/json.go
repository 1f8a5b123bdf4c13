package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// leastObjectSize is DuckDB's default buffer for a record.
const leastObjectSize = 16 << 20

// describeJSON reads every record, since DuckDB has no way to fail on a key that it was not told about.
func (in *inspection) describeJSON(files []File) error {
	records := &shape{isRecord: true}
	options := make([]string, len(files))
	for i, f := range files {
		err := withText(in.ctx, f, func(t text) (err error) {
			options[i], err = in.surveyJSON(f, t, records)
			return err
		})
		if err != nil {
			return err
		}
	}
	inputs, err := in.jsonInputs(files[0], records)
	if err != nil {
		return err
	}
	columns := make([]string, len(inputs))
	for i, from := range inputs {
		columns[i] = sqltext.Name(from.name) + ": " + sqltext.String(from.dataType)
	}
	shared := ", auto_detect = false, records = true, columns = {" + strings.Join(columns, ", ") + "}"
	for i, f := range files {
		in.addPart(f, layout{"read_json", options[i] + shared, inputs})
	}
	return nil
}

// surveyJSON adds a file's records to their shape, and returns the options that read the file.
func (in *inspection) surveyJSON(f File, t text, records *shape) (string, error) {
	s := survey{Decoder: jsontext.NewDecoder(t), mayRound: func(key string) bool {
		key = strings.ToLower(key)
		return in.Declared[key] && in.Types[key] == "DOUBLE"
	}}
	framing := "unstructured"
	if s.PeekKind() == '[' {
		framing = "array"
	}
	if err := s.file(records); err != nil {
		return "", in.explainJSON(f, s.InputOffset(), err)
	}
	return fmt.Sprintf(", format = '%s', compression = '%s', maximum_object_size = %d",
		framing, t.compression, max(leastObjectSize, 2*s.largest)), nil
}

func (in *inspection) jsonInputs(first File, records *shape) ([]input, error) {
	if len(records.keys) == 0 {
		return nil, fault.Invalidf("%s has no record with a key, so its columns are unknown; add one", first.Name)
	}
	if in.valueAmong(records.keys) != 0 {
		return nil, fault.Invalidf("%s: the keys of its records look like data; write an array of objects, or one object a line, "+
			"whose keys are column names", first.Name)
	}
	inputs := make([]input, len(records.keys))
	for i, key := range records.keys {
		member := records.members[key]
		inputs[i] = input{name: key, dataType: member.dataType()}
		if member.kinds == stringKind {
			inputs[i].guess = temporalForms
		}
		// As text, a value can be checked against the type that it must have.
		fixed := in.Types[strings.ToLower(key)]
		nested := strings.HasPrefix(fixed, "STRUCT") || strings.HasSuffix(fixed, "]")
		if fixed != "" && fixed != inputs[i].dataType && !nested {
			inputs[i].dataType = textType
		}
	}
	return inputs, nil
}

// explainJSON leaves out the library's words, which quote the file.
func (in *inspection) explainJSON(f File, offset int64, err error) error {
	cause, ours := errors.AsType[jsonProblem](err)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = syntax.ByteOffset
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			cause = "an object has the same key twice; remove one"
		case errors.Is(err, io.ErrUnexpectedEOF):
			cause = "the JSON ends too early; check that the file is complete"
		case strings.Contains(syntax.Err.Error(), "UTF-8"):
			cause = "the text is not UTF-8; save the file as UTF-8"
		default:
			cause = "this is not valid JSON; check the quotes, commas and brackets, and remove comments and NaN"
		}
	} else if !ours {
		return unreadable(f, err)
	}
	return fault.Invalidf("%s, line %d: %s", f.Name, in.lineAt(f, offset), cause)
}

func (in *inspection) lineAt(f File, offset int64) lineCounter {
	line := lineCounter(1)
	_ = withText(in.ctx, f, func(t text) error {
		_, err := io.CopyN(&line, t, offset)
		return err
	})
	return line
}

type lineCounter int

func (c *lineCounter) Write(content []byte) (int, error) {
	*c += lineCounter(bytes.Count(content, []byte("\n")))
	return len(content), nil
}
