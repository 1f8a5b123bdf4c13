package load

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/spool"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

// fetchedSource is a step.Fetcher: a source that is read as a whole batch before the step is planned for good.
// It keeps the position that commits with the rows, and leaves the reading to a batchReader.
type fetchedSource struct {
	from batchReader
	// batch is nil until Fetch has read it.
	batch *batch
	// position is the batch's position, as it is stored.
	position *lake.SourcePosition
	// revision is that of the table from whose position the batch went on.
	revision int64
}

// batchReader reads one kind of source: a database, or blobs.
type batchReader interface {
	// columns returns the source's columns, and any notes on them, without reading a row.
	columns(ctx context.Context, p *step.Plan) ([]catalog.Column, []string, error)
	// check looks for what else would make a read fail. Only `sluice check` calls it.
	check(p *step.Plan) error
	// read takes the rows that follow the step's last position.
	read(ctx context.Context, p *step.Plan) (*batch, error)
}

// batch is what a load has taken from its source.
type batch struct {
	feed engine.Feed
	rows int64
	// content is a digest of the rows.
	content string
	// place names the source in erasure certificates.
	place string
	notes []string
	// position is how far the source has been read, or nil. It must encode as JSON.
	position any
	// isWhole is set if the rows are all that the source has.
	isWhole bool
	// keysContent is a digest of the source's keys, for a merge that deletes missing ones. If the rows may lack some of
	// those keys, keys has them all.
	keysContent string
	keys        *engine.Feed
	// spools hold what the feeds read.
	spools []*spool.Spool
}

func (b *batch) close() {
	for _, s := range b.spools {
		s.Close()
	}
}

func (f *fetchedSource) Plan(ctx context.Context, p *step.Plan) error {
	p.BeginLoad()
	columns, notes, err := f.columns(ctx, p)
	if err != nil {
		return err
	}
	p.Memory.SourceColumns = columns
	p.Notes = append(p.Notes, notes...)
	found := catalog.Relation{Columns: columns}
	for _, c := range p.Source.Columns {
		if _, ok := found.Column(c.Name); !ok {
			return fault.Invalidf("%s: the source %s has no column %q%s",
				c.At, p.Source.Name, c.Name, suggest.Hint(c.Name, found.ColumnNames()))
		}
	}
	if err := p.CompleteLoad(ctx); err != nil {
		return err
	}
	if p.Run.Mode == step.Check {
		if err := f.from.check(p); err != nil {
			return p.LocateInSource(err)
		}
	}
	if p.KeepsExistingRows() {
		p.Memory.RowsRead = p.Previous.Memory.RowsRead
	}
	p.Memory.Reading = lake.Digest(p.Source.Database, columns)
	setQuery(p, engine.SelectFeed(columns))
	f.describeBatch(p)
	return nil
}

func (f *fetchedSource) columns(ctx context.Context, p *step.Plan) ([]catalog.Column, []string, error) {
	if f.batch == nil {
		columns, notes, err := f.from.columns(ctx, p)
		return columns, notes, p.LocateInSource(err)
	}
	if f.revision != p.Previous.Revisions.Dataset {
		return nil, nil, catalog.ErrConflict // another run has moved the position while the batch was read
	}
	return f.batch.feed.Columns, f.batch.notes, nil
}

// describeBatch tells the plan what has been fetched, and whether that is anything new.
func (f *fetchedSource) describeBatch(p *step.Plan) {
	if f.batch == nil {
		p.Load.Contents = []string{"not read yet"}
		return
	}
	last := p.Previous.Memory.Fetched
	p.Memory.Fetched = lake.Fetched{Place: f.batch.place, Content: f.batch.content}
	if f.position != nil {
		p.Memory.Fetched.Position = cmp.Or(last.Position, lake.Digest(p.Previous.StableName(), p.Writer()))
		p.Load.Position = f.position
	}
	// Without a position each batch has all rows, so one with the same content as the last adds nothing.
	mergesAgain := p.Run.Full && p.Mode == "merge"
	isRepeated := f.position == nil && f.batch.content == last.Content && !mergesAgain
	p.Load.IsWhole = f.batch.isWhole
	p.Memory.ComparedKeys = f.batch.keysContent
	if f.batch.keys != nil {
		p.KeysQuery = engine.SelectKeyFeed(f.batch.keys.Columns)
	}
	hasOtherKeys := p.Merge.DeletesMissing && p.Memory.ComparedKeys != p.Previous.Memory.ComparedKeys
	if hasOtherKeys {
		p.Load.Contents = []string{f.batch.content, f.batch.keysContent}
	} else if !p.KeepsExistingRows() || f.batch.rows > 0 && !isRepeated {
		p.Load.Contents = []string{f.batch.content}
	}
}

func (f *fetchedSource) Fetch(ctx context.Context, p *step.Plan) (err error) {
	f.revision = p.Previous.Revisions.Dataset
	if f.batch, err = f.from.read(ctx, p); err != nil {
		return p.LocateInSource(err)
	}
	return p.LocateInSource(f.prepareToStore(ctx, p))
}

// prepareToStore encodes the batch's position. For a protected source it also encrypts that, and keys the digest of
// the content, since both could tell of values.
func (f *fetchedSource) prepareToStore(ctx context.Context, p *step.Plan) (err error) {
	keys := p.Run.Lake.Keys
	if p.Load.Protected {
		if f.batch.content, err = keys.Digest(ctx, f.batch.content); err != nil {
			return err
		}
	}
	if p.Load.Protected && f.batch.keysContent != "" {
		if f.batch.keysContent, err = keys.Digest(ctx, f.batch.keysContent); err != nil {
			return err
		}
	}
	if f.batch.position == nil {
		return nil
	}
	encoded, err := json.Marshal(f.batch.position)
	if err != nil {
		return err
	}
	if p.Load.Protected {
		if encoded, err = keys.Encrypt(ctx, encoded); err != nil {
			return err
		}
	}
	f.position = &lake.SourcePosition{JSON: encoded, Encrypted: p.Load.Protected}
	return nil
}

func (f *fetchedSource) Open(ctx context.Context, _ *step.Plan, o engine.Options) (*engine.Session, error) {
	o.Feed = &f.batch.feed
	o.KeyFeed = f.batch.keys
	return engine.Open(ctx, o)
}

func (f *fetchedSource) Close() {
	if f.batch != nil {
		f.batch.close()
	}
}

// readLastPosition decodes the position of the step's last commit into a value, if the step has one.
func readLastPosition(ctx context.Context, p *step.Plan, position any) error {
	id := p.Previous.Memory.Fetched.Position
	if id == "" {
		return nil
	}
	l := p.Run.Lake
	stored, _, err := catalog.Read[lake.SourcePosition](ctx, l.Catalog, lake.PositionKey(id))
	if err != nil {
		return err
	}
	if stored.Encrypted {
		if stored.JSON, err = l.Keys.Decrypt(ctx, stored.JSON); err != nil {
			return err
		}
	}
	return json.Unmarshal(stored.JSON, position)
}
