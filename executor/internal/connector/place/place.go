// Package place names the file, table or topic that a source reads or a sink writes.
package place

import (
	"context"
	"path"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/openlineage"
)

// Place is where a source's or a sink's rows are.
type Place struct {
	// Text is for people. It holds no credential.
	Text string
	// Names are the ids of the outside dataset, by OpenLineage's conventions. A query has none.
	Names []string
}

// OfSource returns a source's place. resolve turns a path of the definition into a full one.
func OfSource(
	ctx context.Context, s *definition.Source, kafka definition.Kafka, resolve func(string) string,
) (Place, error) {
	switch {
	case s.Database != nil:
		return ofTable(ctx, s.Database)
	case s.Stream != nil && s.Stream.Topic != "":
		return ofTopic(s.Stream.Topic, kafka), nil
	case s.Stream != nil:
		return Place{Text: "messages sent over HTTP"}, nil
	case s.Blobs != nil:
		return ofFiles(s.Blobs.Glob, resolve), nil
	default:
		return ofFiles(s.File, resolve), nil
	}
}

// OfSink is like OfSource, for a sink.
func OfSink(ctx context.Context, s *definition.Sink, resolve func(string) string) (Place, error) {
	switch {
	case s.Database != nil:
		return ofTable(ctx, s.Database)
	case s.Topic != "":
		return ofTopic(s.Topic, s.Kafka), nil
	default:
		return ofFiles(s.File, resolve), nil
	}
}

func ofFiles(pattern string, resolve func(string) string) Place {
	location := resolve(pattern)
	found := Place{Text: pattern, Names: []string{openlineage.FileID(location)}}
	// A job that writes many files reports their folder.
	if folder, file := path.Split(location); file == "*"+path.Ext(file) {
		found.Names = append(found.Names, openlineage.FileID(strings.TrimSuffix(folder, "/")))
	}
	return found
}

// ofTopic has a name for each broker, since a producer names a topic after whichever it lists first.
func ofTopic(topic string, kafka definition.Kafka) Place {
	found := Place{Text: "the topic " + topic}
	for _, broker := range kafka.Brokers {
		found.Names = append(found.Names, catalog.ExternalID("kafka://"+broker, topic))
	}
	return found
}

func ofTable(ctx context.Context, d *definition.Database) (Place, error) {
	address, err := database.AddressOf(d.Variable)
	if err != nil {
		return Place{}, err
	}
	if d.Table == "" {
		return Place{Text: "a query of " + address.Database + " in " + address.Namespace()}, nil
	}
	table, err := database.Locate(ctx, d.Variable, d.Table)
	if err != nil {
		return Place{}, err
	}
	name := address.DatasetName(table)
	return Place{
		Text:  name + " in " + address.Namespace(),
		Names: []string{catalog.ExternalID(address.Namespace(), name)},
	}, nil
}
