// Package sink delivers rows that the gate has judged to places outside the lake.
package sink

import (
	"context"
	"io"
	"path/filepath"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/definition"
)

// Sink is a place outside the lake to which a step can write.
type Sink interface {
	// Deliver writes all the rows or, as far as the sink allows, none. Its errors quote no value and no credential. It
	// returns a name for the place that certificates can show.
	Deliver(ctx context.Context, d Delivery) (place string, err error)
}

// Vanishing is a sink that can check cheaply whether what was delivered to it has been deleted.
type Vanishing interface {
	Gone(context.Context) bool
}

// Delivery holds rows that the gate has approved. They can be read any number of times.
type Delivery struct {
	// ID stays the same while the same rows are tried again, so that a sink can take an append only once.
	ID      string
	Append  bool
	Columns []catalog.Column
	// Each visits the rows, with their values as engine.Session.Query gives them.
	Each func(visit func(values []any) error) error
	// Parquet writes them as one file.
	Parquet func(to io.Writer) error
	// Connection, if set, stays open for the step's next delivery.
	Connection *Connection
}

// For returns the sink that a project declares.
func For(declared *definition.Sink, dir string, client *objects.Client) Sink {
	if declared.Database != nil {
		return table{declared.Database}
	}
	if declared.Topic != "" {
		return topic{declared, dir}
	}
	if objects.Is(declared.File) {
		return object{declared, client}
	}
	f := file{Sink: declared, path: declared.File}
	if !filepath.IsAbs(f.path) {
		f.path = filepath.Join(dir, f.path)
	}
	return f
}

type table struct{ *definition.Database }

func (t table) Deliver(ctx context.Context, d Delivery) (string, error) {
	conn, err := database.Connect(ctx, t.Variable)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	w := database.Writing{Table: t.Table, Columns: d.Columns, Each: d.Each}
	if d.Append {
		w.AppendOnce = d.ID
	}
	return conn.Place(t.Table), conn.Write(ctx, w)
}
