package executor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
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
	// typed holds the columns whose types the user has declared, in lower case.
	typed map[string]bool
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
	p.result = p.analysis.Label(
		p.To,
		p.load.relation.Columns,
		map[string]catalog.Relation{p.load.relation.Name: p.load.relation},
	)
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
		return fault.Invalidf(
			"an Iceberg table is read whole, so appending would double its rows; use merge or overwrite",
		)
	}
	files, err := r.finder.Find(ctx, p.source.File, p.source.Format)
	if p.load.protected {
		if err := r.hideFileNames(ctx, p, files, err); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	files, notes, err := source.WithoutJobFiles(p.source.File, files)
	if err != nil {
		return err
	}
	p.notes = append(p.notes, notes...)
	if err := r.chooseFiles(ctx, p, files); err != nil {
		return err
	}
	return r.inspect(ctx, p)
}

// inspect finds the files' columns, and the query that reads them. It spares files that will not be read.
func (r *run) inspect(ctx context.Context, p *plan) (err error) {
	o, last := p.declaredOptions(), p.previous.memory
	p.load.typed = o.Declared
	p.memory.Reading = digest(o.Format, o.Types, o.Dialect)
	p.memory.SourceColumns, p.memory.Dialect, p.memory.Traits = last.SourceColumns, last.Dialect, last.Traits
	if p.appends() {
		p.memory.RowsRead = last.RowsRead
	}
	sameFiles := slices.EqualFunc(
		p.load.chosen,
		last.Files,
		func(a, b loadedFile) bool { return a.content() == b.content() },
	)
	if len(p.load.files) == 0 || sameFiles && p.memory.Reading == last.Reading && p.load.scrutiny == remembered {
		return nil
	}
	if err := r.addEarlierLoads(ctx, p, &o); err != nil {
		return err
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
	if err != nil {
		return err
	}
	p.load.reading, p.query = reading, reading.SQL
	p.memory.SourceColumns, p.memory.Dialect, p.memory.Traits = reading.Columns, reading.Learnt, reading.Traits
	p.notes = append(p.notes, reading.Notes...)
	if p.load.protected && !p.Quarantine {
		p.noteNewNames(reading.Columns, o)
	}
	if p.source.OneRowPerPerson {
		p.query = fmt.Sprintf(
			"SELECT *, row_number() OVER () + %d AS %s FROM (\n%s\n)",
			p.memory.RowsRead,
			personColumn,
			p.query,
		)
	}
	return nil
}

// declaredOptions is what the definition says of how to read the files.
func (p *plan) declaredOptions() source.Options {
	o := source.Options{
		Format: p.source.Format, Dialect: p.source.Dialect,
		Types: map[string]string{}, Declared: map[string]bool{}, Named: map[string]bool{},
		Protected: p.load.protected, NamesNeedProof: p.load.protected, Thorough: p.load.scrutiny == everyRow,
		OrderBy: strings.ToLower(p.Merge.OrderBy),
	}
	for _, name := range p.Merge.Key {
		o.MergeKey = append(o.MergeKey, strings.ToLower(name))
	}
	declare := func(name, dataType string) {
		name = strings.ToLower(name)
		o.Named[name] = true
		if dataType != "" {
			o.Types[name], o.Declared[name] = dataType, true
		}
	}
	for _, c := range p.settings.Schema.Columns {
		if p.Anonymize == nil {
			declare(c.Name, c.Type)
		}
	}
	for _, c := range p.source.Columns {
		declare(c.Name, c.Type)
	}
	return o
}

// addEarlierLoads adds what earlier loads have shown: how the files are written, which names they have and,
// if their rows stay, the types that the new rows must have too.
func (r *run) addEarlierLoads(ctx context.Context, p *plan, o *source.Options) error {
	stored, err := r.readTables(ctx, sourceID(p.source), p.Main())
	if err != nil {
		return err
	}
	last := p.previous.memory
	o.Earlier, o.Before = last.Dialect, slices.Concat(last.SourceColumns, stored[0].Columns, p.previous.Columns)
	if !p.appends() {
		return nil
	}
	o.Traits = maps.Clone(last.Traits)
	if o.Traits == nil {
		o.Traits = traitsOfOldTable(last, stored[1])
	}
	for _, c := range last.SourceColumns {
		name := strings.ToLower(c.Name)
		if o.Declared[name] {
			continue
		}
		kept, _ := p.previous.Column(c.Name)
		switch {
		case !o.Traits[name].IsEmpty():
			o.Types[name] = c.Type
		case p.Anonymize != nil:
		case kept.Type != coltype.Text && kept.Type != "": // another step has brought its first values
			o.Types[name], o.Traits[name] = kept.Type, source.Trait{}
		case !p.previous.hasNoValueIn(c.Name):
			o.Types[name], o.Traits[name] = c.Type, source.Trait{Unproven: true}
		}
	}
	return nil
}

// traitsOfOldTable stands in for the traits that the first release did not keep. Any text column may have become one
// by being empty at first, and the table's counts tell whether it still is.
func traitsOfOldTable(last tableMemory, t *table) map[string]source.Trait {
	traits := map[string]source.Trait{}
	for _, c := range last.SourceColumns {
		switch name := strings.ToLower(c.Name); {
		case c.Type != coltype.Text:
		case t.hasNoValueIn(c.Name) && (t.Rows > 0 || last.RowsRead == 0):
			traits[name] = source.EmptyColumn()
		default:
			traits[name] = source.Trait{Unproven: true}
		}
	}
	return traits
}

// noteNewNames tells of the names that a protected load takes from its files for the first time. It lists none, since
// the report of a dry run is stored too.
func (p *plan) noteNewNames(found []catalog.Column, o source.Options) {
	if o.HeaderRows != nil && *o.HeaderRows == 0 {
		return
	}
	known := map[string]bool{}
	for _, c := range o.Before {
		for _, name := range namesIn(c) {
			known[name] = true
		}
	}
	fresh := 0
	for _, c := range found {
		for _, name := range namesIn(c) {
			if !known[name] && !o.Named[name] {
				fresh++
			}
		}
	}
	if fresh > 0 {
		p.notes = append(
			p.notes,
			fmt.Sprintf("names of columns and fields are public, to be read in the catalog without clearance, "+
				"and this load takes %d from its files that no declaration has; `sluice describe %s` shows them", fresh, p.To),
		)
	}
}

// namesIn returns the paths of a column and of its nested fields, in lower case.
func namesIn(c catalog.Column) (names []string) {
	t, _ := coltype.Parse(c.Type) // without a type there is still the column
	for path := range t.Paths() {
		if !strings.HasSuffix(path, coltype.ElementPath("")) {
			names = append(names, strings.ToLower(c.Name)+path)
		}
	}
	return names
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
