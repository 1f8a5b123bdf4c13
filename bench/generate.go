package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/search"
)

const (
	fullTables = 100_000
	fewTables  = 1_000
	// Tables come in chains, in which each feeds the next.
	chainLength = 10
)

var (
	chainZones = [chainLength]string{
		"raw", "raw",
		"harmonized", "harmonized", "harmonized",
		"distilled", "distilled", "distilled",
		"delivery", "delivery",
	}
	columnNames = []string{
		"id", "day", "region", "channel", "product", "quantity", "price", "discount", "status", "carrier",
	}
	tracedColumns = []string{"id", "price"}
)

// chainWord returns a word that occurs in the names of one chain's tables, and nowhere else.
func chainWord(chain int) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, chain)))[:12]
}

func tableName(chain, place int) string {
	return fmt.Sprintf("%s.orders_%s_%d", chainZones[place], chainWord(chain), place)
}

// generate adds tables with their columns, lineage and search documents, but with no files.
func generate(ctx context.Context, store catalog.Store, tables int) error {
	pending := &bulk{}
	for chain := range tables / chainLength {
		if err := search.Indexed(pending).Commit(ctx, chainChange(chain)); err != nil {
			return err
		}
		if len(pending.nodes) > 5000 || chain == tables/chainLength-1 {
			if err := store.Restore(ctx, pending.nodes, pending.edges); err != nil {
				return err
			}
			*pending = bulk{}
		}
	}
	return nil
}

func chainChange(chain int) (change catalog.Change) {
	for place, zone := range chainZones {
		d := catalog.Dataset{Kind: catalog.Table, Zone: zone, Area: catalog.Open, Version: 1, Updated: time.Now().UTC()}
		d.Name = tableName(chain, place)
		for _, name := range columnNames {
			column := catalog.Column{Name: name, Type: "VARCHAR", Classes: []catalog.Class{catalog.Public}}
			d.Columns = append(d.Columns, column)
		}
		change.PutDataset(d)
		if place == 0 {
			continue
		}
		input := tableName(chain, place-1)
		edges := []catalog.Edge{
			{Kind: catalog.EdgeFeeds, From: catalog.DatasetKey(input), To: catalog.DatasetKey(d.Name)},
		}
		for _, name := range tracedColumns {
			edges = append(edges, catalog.Edge{
				Kind: catalog.EdgeDirect,
				From: catalog.ColumnKey(input, name),
				To:   catalog.ColumnKey(d.Name, name),
			})
		}
		change.Link = append(change.Link, catalog.EdgeSet{Owner: d.Name, Edges: edges})
	}
	return change
}

// bulk looks like an empty store to the search index, and gathers its commits for one Restore.
type bulk struct {
	catalog.Store
	nodes []catalog.Node
	edges []catalog.Edge
}

func (*bulk) Get(_ context.Context, keys ...catalog.Key) ([]catalog.Node, error) {
	return make([]catalog.Node, len(keys)), nil
}

func (*bulk) List(context.Context, catalog.Range) ([]catalog.Node, error) { return nil, nil }

func (b *bulk) Commit(_ context.Context, change catalog.Change) error {
	for _, node := range change.Put {
		node.Revision = 1
		b.nodes = append(b.nodes, node)
	}
	now := time.Now()
	for _, set := range change.Link {
		for _, edge := range set.Edges {
			edge.Owner = set.Owner
			edge.Since = now
			b.edges = append(b.edges, edge)
		}
	}
	return nil
}
