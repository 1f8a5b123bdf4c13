package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
)

// intake is what a load has taken from a database or from blobs. Such a step is planned twice: with the source's
// columns alone, for the gate's leave to read it, and again with what it has read.
type intake struct {
	feed    engine.Feed
	rows    int64
	content string
	// place names the source in certificates.
	place string
	notes []string
	// position is how far the source has been read, or nil. It commits with the rows.
	position any
	stored   *storedPosition
	// revision is that of the table whose position it went on from.
	revision int64
	close    func()
}

// intakeMemory is what a step remembers of its last intake.
type intakeMemory struct {
	Place   string `json:"place,omitempty"`
	Content string `json:"content,omitempty"`
	// Position is the id of a storedPosition, which may be too large to read with each use of the table.
	Position string `json:"position,omitempty"`
}

type storedPosition struct {
	JSON      []byte `json:"json"`
	Encrypted bool   `json:"encrypted"`
}

func positionKey(id string) catalog.Key { return catalog.Key{Kind: "source_position", ID: id} }

func (t task) takesIn() bool {
	return t.source != nil && (t.source.Database != nil || t.source.Blobs != nil)
}

func (r *run) planIntake(ctx context.Context, p *plan) (err error) {
	// The types are known, so no closer look would help a failure.
	p.load = &load{protected: r.isProtected(p.task), scrutiny: everyRow}
	switch {
	case p.intake != nil && p.intake.revision != p.previous.revision:
		return catalog.ErrConflict
	case p.intake != nil:
		p.memory.SourceColumns = p.intake.feed.Columns
		p.notes = append(p.notes, p.intake.notes...)
	case p.source.Blobs != nil:
		p.memory.SourceColumns = p.source.Blobs.Columns
	default:
		err = p.readDatabase(ctx, func(_ *database.Conn, reader *database.Reader) error {
			p.memory.SourceColumns = reader.Columns
			p.notes = append(p.notes, reader.Notes...)
			return nil
		})
	}
	if err != nil {
		return p.inSource(err)
	}
	found := catalog.Relation{Columns: p.memory.SourceColumns}
	for _, c := range p.source.Columns {
		if _, ok := found.Column(c.Name); !ok {
			return fault.Invalidf(
				"%s: the source %s has no column %q%s",
				c.At,
				p.source.Name,
				c.Name,
				suggest.Hint(c.Name, found.ColumnNames()),
			)
		}
	}
	if err := r.classify(ctx, p); err != nil {
		return err
	}
	if p.source.Blobs != nil && p.intake == nil && r.checkOnly {
		if _, err := r.blobSource(p).Find(); err != nil {
			return p.inSource(err)
		}
	}
	if p.appends() {
		p.memory.RowsRead = p.previous.memory.RowsRead
	}
	if p.query = engine.SelectFeed(found.Columns); p.source.OneRowPerPerson {
		p.query = fmt.Sprintf(
			"SELECT *, row_number() OVER () + %d AS %s FROM (%s)",
			p.memory.RowsRead,
			personColumn,
			p.query,
		)
	}
	p.noteIntake(r.Full)
	p.memory.Reading = digest(p.source.Database, found.Columns)
	p.analysis = lineage.Copy(p.load.relation)
	p.result = p.analysis.Label(
		p.To,
		p.load.relation.Columns,
		map[string]catalog.Relation{p.load.relation.Name: p.load.relation},
	)
	return nil
}

// noteIntake counts what was taken in as one file, unless it adds nothing.
func (p *plan) noteIntake(full bool) {
	in, last := p.intake, p.previous.memory.Intake
	if in == nil {
		p.load.chosen = []loadedFile{{Hash: "not read yet"}}
		return
	}
	p.memory.Intake = intakeMemory{Place: in.place, Content: in.content}
	if in.position != nil {
		p.memory.Intake.Position = cmp.Or(last.Position, digest(p.To, p.writer()))
	}
	if mergedBefore := in.position == nil && in.content == last.Content &&
		(!full || p.Mode != "merge"); !p.appends() ||
		in.rows > 0 && !mergedBefore {
		p.load.chosen = []loadedFile{{Hash: in.content}}
	}
}

func (p *plan) inSource(err error) error {
	return fmt.Errorf("%s: source %s: %w", p.source.At, p.source.Name, err)
}

// takeIn reads a source once the gate's leave is on record. It returns nil if there is none.
func (r *run) takeIn(ctx context.Context, p *plan, report *StepReport) (in *intake, err error) {
	leave, err := r.decide(ctx, p, nil, report)
	if leave.Outcome = "read"; err != nil || !leave.Allowed {
		return nil, err
	}
	if err := r.write(ctx, catalog.Change{}, leave); err != nil {
		return nil, err
	}
	in = &intake{revision: p.previous.revision, close: func() {}}
	if p.source.Blobs != nil {
		err = r.takeBlobs(ctx, p, in)
	} else {
		err = r.takeRows(ctx, p, in)
	}
	if err == nil {
		err = r.prepareToStore(ctx, in, p.load.protected)
	}
	if err != nil {
		in.close()
		return nil, p.inSource(err)
	}
	return in, nil
}

func (r *run) prepareToStore(ctx context.Context, in *intake, protected bool) (err error) {
	if protected {
		if in.content, err = (lakeView{r.Project}).Digest(ctx, in.content); err != nil {
			return err
		}
	}
	if in.position == nil {
		return nil
	}
	in.stored = &storedPosition{Encrypted: protected}
	if in.stored.JSON, err = json.Marshal(in.position); err == nil && protected {
		in.stored.JSON, err = r.encrypt(ctx, in.stored.JSON)
	}
	return err
}

// lastPosition fills in the position of the step's last commit, if it has one.
func (r *run) lastPosition(ctx context.Context, p *plan, position any) error {
	id := p.previous.memory.Intake.Position
	if id == "" {
		return nil
	}
	stored, _, err := catalog.Read[storedPosition](ctx, r.store, positionKey(id))
	if err == nil && stored.Encrypted {
		stored.JSON, err = r.decrypt(ctx, stored.JSON)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(stored.JSON, position)
}

// putPosition adds the position to the change that commits the rows.
func (p *plan) putPosition(change *catalog.Change) {
	if last := p.previous.memory.Intake.Position; p.intake != nil && p.intake.stored != nil {
		change.PutJSON(positionKey(p.memory.Intake.Position), p.intake.stored)
	} else if last != "" && !p.restores {
		change.Delete = append(change.Delete, positionKey(last))
	}
}

// places names the databases and blobs that any step has put into the table.
func (m tableMemory) places() []string {
	places := []string{m.Intake.Place}
	for _, writer := range slices.Sorted(maps.Keys(m.Others)) {
		places = append(places, m.Others[writer].Intake.Place)
	}
	return slices.DeleteFunc(places, func(place string) bool { return place == "" })
}
