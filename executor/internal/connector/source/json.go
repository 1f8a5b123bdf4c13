package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// leastObjectSize is DuckDB's default buffer for a record.
const leastObjectSize = 16 << 20

// describeJSON reads every record, since DuckDB has no way to fail on a key that it was not told about.
func (in *inspection) describeJSON(files []File) error {
	records := &shape{isRecord: true}
	options := make([]string, len(files))
	encodings := make([]string, len(files))
	for i, f := range files {
		o := in.gridOptions()
		o.Thorough = true
		encoding, note, err := f.grid().Encoding(in.ctx, o)
		if err != nil {
			return err
		}
		in.learnEncoding(encoding)
		if note != "" {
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
	if err != nil {
		return err
	}
	hasVerbatim := in.markVerbatimNumbers(records)
	for i, f := range files {
		l := layout{function: "read_json", options: options[i] + shared, inputs: inputs}
		if encodings[i] != grid.UTF8 || hasVerbatim {
			l = layout{function: feedFunction, unpack: unpack, inputs: inputs}
			open := func(ctx context.Context) (rows, error) { return openRecords(ctx, f, encodings[i], records) }
			f.feed = in.feeds.add(1, open)
		}
		in.addPart(f, l)
	}
	return nil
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

// explainJSON rewords an error of the JSON decoder, whose own message quotes the file.
func (in *inspection) explainJSON(f File, encoding string, offset int64, err error) error {
	cause, ours := errors.AsType[jsonProblem](err)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = syntax.ByteOffset
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			cause = "an object has the same key twice; remove one"
		case errors.Is(err, io.ErrUnexpectedEOF):
			cause = "the JSON ends too early; check that the file is complete"
		case strings.Contains(syntax.Err.Error(), "UTF-8"): // the library exports no error value for this
			cause = jsonProblem("the text is not UTF-8; correct it, or set " + dialect.Fix("encoding"))
		default:
			cause = "this is not valid JSON; check the quotes, commas and brackets, and remove comments and NaN"
		}
	} else if collision, ok := errors.AsType[keyCollision](err); ok {
		cause = in.explainCollision(collision)
	} else if !ours {
		return f.grid().Unreadable(err)
	}
	return fault.Invalidf("%s, line %d: %s", f.Name, in.lineAt(f, encoding, offset), cause)
}

// explainCollision words the error for two keys that differ only by case. For a protected file it quotes them only if
// they are known to be names.
func (in *inspection) explainCollision(c keyCollision) jsonProblem {
	const fix = ", and names of columns ignore case; spell both the same way, or rename one"
	if in.Protected && !in.isKnownName(c.first) {
		return jsonProblem(c.Error() + fix)
	}
	return jsonProblem(fmt.Sprintf("the keys %q and %q differ only by case", c.first, c.second) + fix)
}

func (in *inspection) lineAt(f File, encoding string, offset int64) lineCounter {
	line := lineCounter(1)
	if t, err := f.grid().Open(in.ctx, encoding); err == nil {
		defer t.Close()
		_, _ = io.CopyN(&line, t, offset) // after a read error, the count so far is the best estimate
	}
	return line
}

type lineCounter int

func (c *lineCounter) Write(content []byte) (int, error) {
	*c += lineCounter(bytes.Count(content, []byte("\n")))
	return len(content), nil
}
