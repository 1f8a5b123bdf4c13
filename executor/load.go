package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/source"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
)

// load is the part of a plan that reads a source.
type load struct {
	chosen    []loadedFile
	files     []source.File // the chosen ones
	reading   source.Reading
	relation  catalog.Relation
	protected bool
	scrutiny  scrutiny
	// firstLoad holds the columns that "*" covers. It is new if its revision is 0.
	firstLoad         []string
	firstLoadRevision int64
}

// scrutiny is how closely a source's files are looked at to find their columns.
type scrutiny int

const (
	remembered scrutiny = iota // not at all, if they are the ones that were loaded last
	sampled
	everyRow
)

// loadedFile is a source file, known by its content.
type loadedFile struct {
	Name  string `json:"name"`
	Size  int64  `json:"size"`
	Stamp string `json:"stamp"`
	Hash  string `json:"hash"`
}

func (r *run) planLoad(ctx context.Context, p *plan, s scrutiny) error {
	p.load = &load{protected: r.isProtected(p.task), scrutiny: s}
	find := r.planFiles
	if p.Streamed {
		find = r.planMessages
	}
	if err := find(ctx, p); err != nil {
		if p.source.At.File != "" {
			return fmt.Errorf("%s: source %s: %w", p.source.At, p.source.Name, err)
		}
		return err
	}
	if err := r.classify(ctx, p); err != nil {
		return err
	}
	p.analysis = lineage.Copy(p.load.relation)
	p.result = p.analysis.Label(p.To, p.load.relation.Columns, map[string]catalog.Relation{p.load.relation.Name: p.load.relation})
	if p.DeadLetters {
		p.planDeadLetters()
	}
	return nil
}

func (s *state) newFinder() *source.Finder {
	return &source.Finder{Dir: s.dir, Objects: s.objects, InLake: s.layout.Holds}
}

func (r *run) planFiles(ctx context.Context, p *plan) error {
	if p.source.Format == source.Iceberg && p.Mode == "append" && !p.OfMerge {
		return fault.Invalidf("an Iceberg table is read whole, so appending would double its rows; use merge or overwrite")
	}
	files, err := r.finder.Find(ctx, p.source.File, p.source.Format)
	if err == nil {
		stamps := map[string]string{}
		for _, f := range p.previous.memory.Files {
			stamps[f.Name] = f.Stamp
		}
		err = r.finder.Fetch(ctx, files, func(f source.File) bool { return stamps[f.Name] != f.Stamp })
	}
	if err == nil {
		err = p.chooseFiles(ctx, files)
	}
	if err == nil {
		err = r.inspect(ctx, p)
	}
	return err
}

// chooseFiles takes all files for an overwrite, and for an append those whose content is new.
func (p *plan) chooseFiles(ctx context.Context, files []source.File) (err error) {
	byName, byHash := map[string]loadedFile{}, map[string]loadedFile{}
	for _, f := range p.previous.memory.Files {
		byName[f.Name] = f
	}
	// A merge takes a file again whenever it changes, and so must its quarantine.
	once := p.Mode == "append" && !p.OfMerge
	for _, f := range p.previous.memory.Files {
		if p.appends() && (once || byName[f.Name] == f) {
			byHash[f.Hash] = f
			p.memory.Files = append(p.memory.Files, f)
		}
	}
	for _, file := range files {
		earlier := byName[file.Name]
		f := loadedFile{file.Name, file.Size, file.Stamp, earlier.Hash}
		if earlier.Stamp != file.Stamp {
			if f.Hash, err = source.Fingerprint(ctx, file.Path, -1); err != nil {
				return err
			}
		}
		if same, appended := byHash[f.Hash]; appended {
			if same.Name != f.Name {
				p.notes = append(p.notes, fmt.Sprintf("%s is left out: it has the same content as %s", f.Name, same.Name))
			}
			continue
		}
		if p.appends() && once && earlier.Size > 0 && earlier.Size < f.Size {
			if start, err := source.Fingerprint(ctx, file.Path, earlier.Size); err != nil {
				return err
			} else if start == earlier.Hash {
				return fault.Invalidf("%s has grown since it was appended, and appending it again would double its rows; "+
					"put new rows in a new file, or use `mode: overwrite`", f.Name)
			}
		}
		if p.Adds() {
			byHash[f.Hash] = f
		}
		p.load.chosen, p.load.files, p.memory.Files = append(p.load.chosen, f), append(p.load.files, file), append(p.memory.Files, f)
	}
	return nil
}

// inspect finds the files' columns, and the query that reads them. It spares files that will not be read.
func (r *run) inspect(ctx context.Context, p *plan) (err error) {
	o := source.Options{
		Format: p.source.Format, Dialect: p.source.Dialect, Earlier: p.previous.memory.Dialect,
		Types: map[string]string{}, Declared: map[string]bool{},
		Protected: p.load.protected, Thorough: p.load.scrutiny == everyRow,
	}
	for _, c := range p.settings.Schema.Columns {
		if c.Type != "" && p.Anonymize == nil {
			o.Types[strings.ToLower(c.Name)], o.Declared[strings.ToLower(c.Name)] = c.Type, true
		}
	}
	for _, c := range p.source.Columns {
		if c.Type != "" {
			o.Types[strings.ToLower(c.Name)], o.Declared[strings.ToLower(c.Name)] = c.Type, true
		}
	}
	last := p.previous.memory
	p.memory.Reading, p.memory.SourceColumns, p.memory.Dialect = digest(o.Format, o.Types, o.Dialect), last.SourceColumns, last.Dialect
	if p.appends() {
		p.memory.RowsRead = last.RowsRead
		for _, c := range last.SourceColumns {
			if name := strings.ToLower(c.Name); !o.Declared[name] {
				o.Types[name] = c.Type
			}
		}
	}
	sameFiles := slices.EqualFunc(p.load.chosen, last.Files, func(a, b loadedFile) bool { return a.Hash == b.Hash })
	if len(p.load.files) == 0 || sameFiles && p.memory.Reading == last.Reading && p.load.scrutiny == remembered {
		return nil
	}
	if err := r.finder.Fetch(ctx, p.load.files, nil); err != nil {
		return err
	}
	if r.inspector == nil {
		if r.inspector, err = source.NewInspector(ctx); err != nil {
			return err
		}
	}
	reading, err := r.inspector.Inspect(ctx, p.load.files, o)
	p.query, p.memory.SourceColumns, p.memory.Dialect = reading.SQL, reading.Columns, reading.Learnt
	p.load.reading, p.notes = reading, append(p.notes, reading.Notes...)
	if p.source.OneRowPerPerson {
		p.query = fmt.Sprintf("SELECT *, row_number() OVER () + %d AS %s FROM (\n%s\n)", p.memory.RowsRead, personColumn, p.query)
	}
	return err
}

// checkUntouched fails if a file is no longer the one that was planned for.
func (l *load) checkUntouched() error {
	for _, planned := range l.files {
		if !planned.Local() {
			continue // it was fetched whole
		}
		if now, err := source.Find("", planned.Path); err != nil || now[0].Stamp != planned.Stamp {
			return fmt.Errorf("%s changed while it was read; run again once it is complete", planned.Name)
		}
	}
	return nil
}
