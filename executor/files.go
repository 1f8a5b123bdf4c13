package executor

import (
	"context"
	"io"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/load"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
	"github.com/sluice-data/sluice/policy"
)

// Dialect says how files are written.
type Dialect = dialect.Dialect

// FileOptions say how to read files. What they leave out is guessed.
type FileOptions struct {
	Format string
	Dialect
	// Types are by column, and spelt as in a definition.
	Types map[string]string
}

// Ingestion is a load that the definition does not have.
type Ingestion struct {
	// File is a path or a glob, relative to the project's folder.
	File string
	// Upload, if set, has the files. File is then not opened: it may say which glob found them.
	Upload *Upload
	FileOptions
	To string
	// Area defaults to protected in a protected zone, and otherwise to that of the table if it exists, or to open.
	Area   catalog.Area
	Append bool
	// Force says that the table is to be changed even if it has another author.
	Force bool
}

// Upload holds files in memory, for a principal who may not name the project's own. Its zero value is empty.
type Upload struct{ held source.Upload }

// Add reads one file to its end. The name only labels it, and tells its format.
func (u *Upload) Add(name string, content io.Reader) error { return u.held.Add(name, content) }

// Close frees the files.
func (u *Upload) Close() error { return u.held.Close() }

// Ingest loads files into a table, as a run of one step.
func (p *Project) Ingest(ctx context.Context, who policy.Principal, in Ingestion, o RunOptions) (Report, error) {
	ingest, err := p.parts.runner.IngestStep(ctx, in.To, in.Area, in.Append)
	if err != nil {
		return Report{}, err
	}
	ingest.Force = in.Force
	options := load.FileOptions(in.FileOptions)
	var from *definition.Source
	var uploaded []source.File
	if in.Upload != nil {
		uploaded = in.Upload.held.Files
		from, err = load.UploadSource(uploaded, in.File, ingest.To, options)
	} else {
		from, err = load.IngestSource(ctx, p.shared.lake, p.parts.definition, in.File, ingest.To, options)
	}
	if err != nil {
		return Report{}, err
	}
	report, err := p.parts.runner.Ingest(ctx, who, ingest, from, uploaded, o.forRunner())
	return newReport(report), err
}

// Classification is what Classify proposes. It holds no value of the files.
type Classification struct {
	Columns  []propose.Proposal `json:"columns"`
	Findings []policy.Finding   `json:"findings"`
	// Notes report what was guessed of how the files are written.
	Notes []string `json:"notes,omitempty"`
	// Block is the columns as YAML, to paste into a source.
	Block string `json:"block"`
}

// Classify proposes classes for the columns of a file or a glob, relative to a folder.
// It needs no project, and writes nothing.
func Classify(ctx context.Context, dir, pattern string, o FileOptions) (Classification, error) {
	proposed, err := load.Classify(ctx, dir, pattern, load.FileOptions(o))
	return Classification(proposed), err
}
