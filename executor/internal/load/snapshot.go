package load

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/blob"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/connector/snapshot"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/detect"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

const refreshSnapshot = "run `sluice snapshot` where the source can be reached, and commit the file"

// snapshotUse is what one check knows of the project's snapshot.
type snapshotUse struct {
	read   func() (contract.Snapshot, error)
	always bool
	// connections has the outcome of connecting to each database, by its variable. A dead one is waited for once.
	connections map[string]error
	// used has the sources whose columns have come from the snapshot.
	used map[string]bool
}

// UseSnapshot has the sources take their columns from the project's snapshot, if they cannot be reached or the use
// says so. They then have no rows, so it is only for a check.
func (s *Sources) UseSnapshot(use snapshot.Use) {
	s.snapshot = &snapshotUse{
		read:        sync.OnceValues(use.Read),
		always:      use.Always,
		connections: map[string]error{},
		used:        map[string]bool{},
	}
}

// FromSnapshot lists the sources whose columns have come from the snapshot.
func (s *Sources) FromSnapshot() []string {
	if s.snapshot == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.snapshot.used))
}

// snapshotSource plans a load from the real source if it can, and otherwise from the snapshot.
type snapshotSource struct {
	step.Source
	shared *Sources
}

func (s snapshotSource) Plan(ctx context.Context, p *step.Plan) error {
	use := s.shared.snapshot
	stored, err := use.read()
	switch {
	case err != nil:
		return err
	case use.always && stored.Version == 0:
		return p.LocateInSource(fault.Invalidf("the project has no %s; %s", contract.SnapshotFile, refreshSnapshot))
	case use.always:
		return use.plan(ctx, p, stored, "")
	case stored.Version == 0:
		return s.Source.Plan(ctx, p)
	}
	if unreachable := s.reach(ctx, p); unreachable != nil && ctx.Err() == nil {
		return use.plan(ctx, p, stored, unreachable.Error())
	}
	if err := s.Source.Plan(ctx, p); err != nil {
		return err
	}
	noteIfOutdated(p, stored)
	return nil
}

// reach returns why a source cannot be reached, or nil. The error names no file, since that may be personal.
func (s snapshotSource) reach(ctx context.Context, p *step.Plan) (err error) {
	switch declared := p.Source; {
	case declared.Database != nil:
		return s.shared.snapshot.connect(ctx, declared.Database.Variable)
	case declared.Blobs != nil:
		_, err = blob.Source{Dir: p.Run.Lake.Dir, Glob: declared.Blobs.Glob}.Find()
	default:
		_, err = s.shared.finder.Find(ctx, declared.File, declared.Format)
	}
	if err != nil {
		return errors.New("its files cannot be found")
	}
	return nil
}

func (u *snapshotUse) connect(ctx context.Context, variable string) error {
	if err, wasTried := u.connections[variable]; wasTried {
		return err
	}
	conn, err := database.Connect(ctx, variable)
	if err == nil {
		conn.Close()
	}
	u.connections[variable] = err
	return err
}

// plan gives a load the columns of the snapshot. The reason, if there is one, says why not those of its source.
func (u *snapshotUse) plan(ctx context.Context, p *step.Plan, stored contract.Snapshot, reason string) error {
	if reason != "" {
		reason = " (" + reason + ")"
	}
	schema, hasSource := snapshot.Find(stored, p.Source.Name, declarationOf(p))
	if schema == nil {
		problem := "does not have it"
		if hasSource {
			problem = "is from before its place, format or types were changed"
		}
		return p.LocateInSource(fault.Invalidf(
			"it is not read%s, and %s %s; %s", reason, contract.SnapshotFile, problem, refreshSnapshot))
	}
	var found catalog.Relation
	for _, c := range schema.Columns {
		found.Columns = append(found.Columns, catalog.Column{Name: c.Name, Type: c.Type})
	}
	for _, c := range p.Source.Columns {
		if _, ok := found.Column(c.Name); !ok {
			hint := suggest.Hint(c.Name, found.ColumnNames())
			return fault.Invalidf("%s: %s has no column %q for the source %s%s; if the column is new, %s",
				c.At, contract.SnapshotFile, c.Name, p.Source.Name, hint, refreshSnapshot)
		}
	}
	u.used[p.Source.Name] = true
	p.BeginLoad()
	p.Load.Contents = []string{"not read"}
	p.Memory.SourceColumns = found.Columns
	if p.Main() == p.To {
		p.Notes = append(p.Notes, "its columns are those of "+contract.SnapshotFile+reason)
	}
	setQuery(p, engine.SelectFeed(found.Columns))
	return p.CompleteLoad(ctx)
}

// noteIfOutdated tells whoever can reach a source that the snapshot no longer matches it. It compares only names,
// since the types that a table has grown into need not be those that its files would be given today.
func noteIfOutdated(p *step.Plan, stored contract.Snapshot) {
	schema, _ := snapshot.Find(stored, p.Source.Name, declarationOf(p))
	sameName := func(old contract.SchemaColumn, now catalog.Column) bool { return old.Name == now.Name }
	isCurrent := schema != nil && slices.EqualFunc(schema.Columns, p.Memory.SourceColumns, sameName)
	if !isCurrent && p.Main() == p.To {
		p.Notes = append(p.Notes, contract.SnapshotFile+" does not match this source; `sluice snapshot` updates it")
	}
}

// declarationOf returns a digest of all in the definition that decides which columns a load finds. Classes are not
// part of it, so that they can be changed without the source at hand. Its inputs are a stored format.
func declarationOf(p *step.Plan) string {
	types := declaredTypes(p)
	maps.DeleteFunc(types, func(_, dataType string) bool { return dataType == "" })
	var place []any
	switch declared := p.Source; {
	case declared.Database != nil:
		place = []any{declared.Database.Table, strings.TrimSpace(declared.Database.Query)}
	case declared.Blobs != nil:
		place = []any{declared.Blobs.Glob, catalog.Relation{Columns: declared.Blobs.Columns}.ColumnNames()}
	default:
		place = []any{declared.File, declared.Format, declared.Dialect}
	}
	const length = 16
	return lake.Digest(place, types)[:length]
}

// SchemaOf returns what a snapshot says of a planned load's source. It refuses names that look like personal data, as
// those of a file without a header do, or the keys of an object by email address.
func SchemaOf(p *step.Plan) (contract.SourceSchema, error) {
	schema := contract.SourceSchema{Name: p.Source.Name, Declaration: declarationOf(p)}
	declared := declaredTypes(p)
	looksPersonal := func(text string) bool { return detect.Detector{}.Scrub(text) != text }
	for i, c := range p.Memory.SourceColumns {
		// What the definition spells out is in the repository already.
		declaredType, isNamed := declared[strings.ToLower(c.Name)]
		if !isNamed && looksPersonal(c.Name) || declaredType == "" && looksPersonal(c.Type) {
			return schema, p.LocateInSource(fault.Invalidf(
				"the name of column %d, or of a field in it, looks like personal data, and must not be committed; "+
					"say where the header is, or, if it is a name after all, declare the column with its type", i+1))
		}
		schema.Columns = append(schema.Columns, contract.SchemaColumn{Name: c.Name, Type: c.Type})
	}
	return schema, nil
}
