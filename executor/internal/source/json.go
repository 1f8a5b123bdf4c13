package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-data/sluice/executor/internal/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/source/grid"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// leastObjectSize is DuckDB's default buffer for a record.
const leastObjectSize = 16 << 20

// describeJSON reads every record, since DuckDB has no way to fail on a key that it was not told about.
func (in *inspection) describeJSON(files []File) error {
	records := &shape{isRecord: true}
	options, encodings := make([]string, len(files)), make([]string, len(files))
	for i, f := range files {
		o := in.gridOptions()
		o.Thorough = true
		encoding, note, err := f.grid().Encoding(in.ctx, o)
		if err != nil {
			return err
		}
		if in.learnEncoding(encoding); note != "" {
			in.noteFile(f, note)
		}
		encodings[i] = encoding
		if options[i], err = in.surveyJSON(f, encoding, records); err != nil {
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
	unpack, err := unpacking(inputs)
	for i, f := range files {
		l := layout{function: "read_json", options: options[i] + shared, inputs: inputs}
		if encodings[i] != grid.UTF8 {
			l = layout{function: feedFunction, unpack: unpack, inputs: inputs}
			f.feed = in.feeds.add(1, func(ctx context.Context) (rows, error) { return openRecords(ctx, f, encodings[i]) })
		}
		in.addPart(f, l)
	}
	return err
}

// surveyJSON adds a file's records to their shape, and returns the options that read the file.
func (in *inspection) surveyJSON(f File, encoding string, records *shape) (string, error) {
	t, err := f.grid().Open(in.ctx, encoding)
	if err != nil {
		return "", err
	}
	defer t.Close()
	s := survey{Decoder: jsontext.NewDecoder(t), mayRound: func(key string) bool {
		key = strings.ToLower(key)
		return in.Declared[key] && in.Types[key] == "DOUBLE"
	}}
	framing := "unstructured"
	if s.PeekKind() == '[' {
		framing = "array"
	}
	if err := s.file(records); err != nil {
		return "", in.explainJSON(f, encoding, s.InputOffset(), err)
	}
	return fmt.Sprintf(", format = '%s', compression = '%s', maximum_object_size = %d",
		framing, t.Compression, max(leastObjectSize, 2*s.largest)), nil
}

func (in *inspection) jsonInputs(first File, records *shape) ([]input, error) {
	if len(records.keys) == 0 {
		return nil, fault.Invalidf("%s has no record with a key, so its columns are unknown; add one", first.Name)
	}
	if in.gridOptions().ValueAmong(records.keys) != 0 {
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
func (in *inspection) explainJSON(f File, encoding string, offset int64, err error) error {
	cause, ours := errors.AsType[jsonProblem](err)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = syntax.ByteOffset
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			cause = "an object has the same key twice; remove one"
		case errors.Is(err, io.ErrUnexpectedEOF):
			cause = "the JSON ends too early; check that the file is complete"
		case strings.Contains(syntax.Err.Error(), "UTF-8"):
			cause = jsonProblem("the text is not UTF-8; correct it, or set " + dialect.Fix("encoding"))
		default:
			cause = "this is not valid JSON; check the quotes, commas and brackets, and remove comments and NaN"
		}
	} else if !ours {
		return f.grid().Unreadable(err)
	}
	return fault.Invalidf("%s, line %d: %s", f.Name, in.lineAt(f, encoding, offset), cause)
}

func (in *inspection) lineAt(f File, encoding string, offset int64) lineCounter {
	line := lineCounter(1)
	if t, err := f.grid().Open(in.ctx, encoding); err == nil {
		defer t.Close()
		_, _ = io.CopyN(&line, t, offset) // the lines up to a failure are the best there is
	}
	return line
}

type lineCounter int

func (c *lineCounter) Write(content []byte) (int, error) {
	*c += lineCounter(bytes.Count(content, []byte("\n")))
	return len(content), nil
}
