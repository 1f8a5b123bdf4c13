package query

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/executor/internal/personal/mask"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
)

// maxViewDepth also ends a cycle of views, which edits to their steps can make.
const maxViewDepth = 32

// Input is a table as one statement reads it.
type Input struct {
	lake.Table
	// Alias is the statement's name for the input, if that is not the table's own. An old version has one.
	Alias string
	// Beneath has the inputs of a view.
	Beneath []*Input
	// Increment, if set, narrows the input to its new rows.
	Increment *Increment
	// Mask is set if the input's reader sees only a part of it.
	Mask *mask.View
	// StandIn is set for a feedback input that has not been written yet, and is read as an empty table.
	StandIn bool
}

// Ref returns the name that the input has in its statement and in the statement's analysis.
func (in *Input) Ref() string {
	return cmp.Or(in.Alias, in.Name)
}

// Inputs looks up the tables that a statement names: current versions, old ones, or views with what lies beneath them.
// A version in pending, which is not committed yet, takes the place of the catalog's.
func (r *Reader) Inputs(ctx context.Context, names []string, pending map[string]*lake.Table) ([]*Input, error) {
	return r.inputsAtDepth(ctx, names, pending, 0)
}

func (r *Reader) inputsAtDepth(
	ctx context.Context, names []string, pending map[string]*lake.Table, depth int,
) ([]*Input, error) {
	unversioned := make([]string, len(names))
	for i, name := range names {
		unversioned[i] = lineage.Unversioned(name)
		if strings.HasPrefix(name, definition.SinkPrefix) {
			return nil, fault.Invalidf(
				"%s is outside the lake, and cannot be read; read the tables that feed it", unversioned[i])
		}
	}
	current, err := r.Lake.Tables(ctx, unversioned...)
	if err != nil {
		return nil, err
	}
	inputs := make([]*Input, len(names))
	for i, t := range current {
		if names[i] != t.Name && t.Exists() {
			inputs[i], err = r.oldVersion(ctx, t, names[i])
		} else {
			inputs[i] = &Input{Table: *cmp.Or(pending[t.Name], t)}
			err = r.expandView(ctx, inputs[i], pending, depth)
		}
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// expandView looks up what lies beneath an input that is a view.
func (r *Reader) expandView(ctx context.Context, in *Input, pending map[string]*lake.Table, depth int) (err error) {
	view := in.Memory.View
	if view == nil {
		return nil
	}
	if depth == maxViewDepth {
		return fault.Invalidf(
			"the view %s lies on over %d others, or on itself; make one of them a table", in.Name, maxViewDepth)
	}
	if in.Beneath, err = r.inputsAtDepth(ctx, view.Tables, pending, depth+1); err != nil {
		return err
	}
	if Shape(in.Beneath) != view.Shape {
		return fault.Invalidf("the tables beneath the view %s have other columns, labels or areas "+
			"than it was judged for; run its step %s again", in.Name, in.Step)
	}
	return nil
}

// oldVersion returns a version under the stricter of its own labels and the table's present ones.
// The alias is TABLE@vVERSION, or TABLE@tMICROSECONDS for the version that was current at that time.
func (r *Reader) oldVersion(ctx context.Context, current *lake.Table, alias string) (*Input, error) {
	versions, err := r.Lake.Versions(ctx, current.Name)
	if err != nil {
		return nil, err
	}
	pin := strings.TrimPrefix(alias, current.Name+"@")
	wanted, _ := strconv.ParseInt(pin[min(1, len(pin)):], 10, 64) // anything else matches no version
	for _, v := range slices.Backward(versions) {
		byNumber := strings.HasPrefix(pin, "v") && v.Version == wanted
		byTime := strings.HasPrefix(pin, "t") && v.Updated.UnixMicro() <= wanted
		if v.View != "" || !byNumber && !byTime {
			continue
		}
		old := &Input{Table: *current, Alias: alias}
		old.Dataset = v
		old.Relation = erasure.WithLaterLabels(v.Relation, current.Relation)
		old.Closed = current.Closed
		old.Emptied = ""
		old.Memory.Content = lake.Digest(v.Name, v.Version)
		old.Memory.Stamp = v.MetadataLocation
		return old, nil
	}
	if current.View != "" {
		return nil, fault.Invalidf("%s is a view, and keeps no rows; read its tables at that time", current.Name)
	}
	oldest := versions[0]
	return nil, fault.New(fault.NotFound, "%s has no such version; it keeps those from %d, written at %s, to %d",
		current.Name, oldest.Version, oldest.Updated.Format(time.RFC3339), current.Version)
}

// Flatten returns some inputs together with all that lies beneath their views. A view comes after its own inputs.
func Flatten(inputs []*Input) []*Input {
	var all []*Input
	for _, in := range inputs {
		all = append(all, Flatten(in.Beneath)...)
		all = append(all, in)
	}
	return all
}

// Tables returns the tables of some inputs, and of all that lies beneath them.
func Tables(inputs []*Input) []*lake.Table {
	var tables []*lake.Table
	for _, in := range Flatten(inputs) {
		tables = append(tables, &in.Table)
	}
	return tables
}

// Relations returns the inputs' columns and labels, by the names that their statement has for them.
func Relations(inputs []*Input) map[string]catalog.Relation {
	byRef := map[string]catalog.Relation{}
	for _, in := range inputs {
		byRef[in.Ref()] = in.visible()
	}
	return byRef
}

// AnyProtected reports whether any input, or anything beneath it, is protected or closed.
func AnyProtected(inputs []*Input) bool {
	return slices.ContainsFunc(Flatten(inputs), func(in *Input) bool {
		return in.Area != catalog.Open || len(in.Closed) > 0
	})
}

// Shape is a digest of all about a view's inputs that its own labels, and the gate's decision on it, rest on.
func Shape(inputs []*Input) string {
	var parts []any
	for _, in := range inputs {
		parts = append(parts, lake.LabelDigest(in.Relation), in.Area, len(in.Closed) > 0)
	}
	return lake.Digest(parts...)
}
