package definition

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/suggest"
)

// SinkPrefix starts a sink's name in the catalog. No zone can be called "sink".
const SinkPrefix = "sink."

// Sink is a place outside the lake: a File, a Database's table or a Topic.
type Sink struct {
	Name         string // lower-case
	File, Format string
	Database     *Database
	Topic        string
	// Key names the columns of a message's key.
	Key []string
	// Partitioner is Murmur2, or "" for FNV-1a. It is omitted when unset, since the struct is part of steps' digests,
	// which must stay stable.
	Partitioner string `json:",omitzero"`
	Kafka       Kafka
	Protected   bool
	// FromAPI lists the modes in which a step from the API may write it.
	FromAPI []string
}

// Murmur2 is the hash by which Kafka's Java client chooses a key's partition.
const Murmur2 = "murmur2"

// Kind returns "database", "topic" or "file", as policies name them.
func (s *Sink) Kind() string {
	if s.Database != nil {
		return "database"
	}
	if s.Topic != "" {
		return "topic"
	}
	return "file"
}

var sinkFormats = map[string]string{".csv": "csv", ".parquet": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl"}

func (b *builder) addSink(f field) {
	n := f.value
	s := &Sink{
		Name: strings.ToLower(f.key), File: n.get("file").text(), Database: b.database(n.get("database")),
		Protected: valueOr(n.get("protected"), false), FromAPI: n.get("from_api").textsOrOne(),
		Topic: n.get("topic").text(), Key: n.get("key").textsOrOne(), Kafka: b.project.Kafka,
	}
	s.Format = cmp.Or(n.get("format").text(), sinkFormats[strings.ToLower(filepath.Ext(s.File))])
	if n.get("partitioner").text() == Murmur2 {
		s.Partitioner = Murmur2
	}
	b.check(f.at, checkIdentifier("sink", f.key))
	b.checkFile(f.at, s.File)
	for _, name := range slices.Sorted(maps.Keys(b.project.Sinks)) {
		if other := b.project.Sinks[name]; s.destination() == other.destination() && !n.invalid {
			b.add(f.at, "the sink %s is the same place, and the two would undo each other; use that one", name)
		}
	}
	b.project.Sinks[s.Name] = s
	kinds := slices.DeleteFunc(
		[]string{"file", "database", "topic"},
		func(key string) bool { return n.get(key) == nil },
	)
	switch {
	case n.invalid:
	case len(kinds) != 1:
		b.add(f.at, "a sink is a `file`, a `database` or a `topic`; give one of them")
	case s.Topic != "" && len(s.Kafka.Brokers) == 0:
		b.add(f.at, "a topic needs brokers; add `kafka: {brokers: [HOST:PORT]}` to sluice.yaml")
	case s.Topic == "" && len(s.Key) > 0:
		b.add(f.at, "only a topic has a key; leave it out")
	case s.Topic == "" && n.get("partitioner") != nil:
		b.add(f.at, "only a topic has a partitioner; leave it out")
	case s.File != "" && s.Format == "":
		b.add(f.at, "the file's name does not tell its format; add `format: csv`, parquet or jsonl")
	case slices.Contains(strings.Split(filepath.ToSlash(filepath.Clean(s.File)), "/"), ".sluice"):
		b.add(f.at, "the folder .sluice is the lake's own; write the file elsewhere")
	}
}

// destination returns a value that is equal for sinks that write to the same place.
func (s *Sink) destination() [2]string {
	if s.Database != nil {
		return [2]string{s.Database.Variable, s.Database.Table}
	}
	if s.Topic != "" {
		return [2]string{" topic", s.Topic}
	}
	return [2]string{"", filepath.Clean(s.File)}
}

// target reads where a step writes: a table, or a sink.
func (b *builder) target(n *node) (to string, sink *Sink) {
	named := n.get("sink")
	if named == nil {
		return b.tableName(n.get("to").text(), n.get("to").at), nil
	}
	name := strings.ToLower(named.text())
	sink = b.project.Sinks[name]
	if sink == nil {
		hint := suggest.Hint(name, slices.Collect(maps.Keys(b.project.Sinks)))
		b.add(named.at, "unknown sink %q%s", named.text(), cmp.Or(hint, "; declare it under sinks"))
	}
	return SinkPrefix + name, sink
}

// checkSink checks a step that writes a sink, and gives the step the sink's area.
func (b *builder) checkSink(n *node, step *Step) {
	switch {
	case n.get("sink") == nil:
	case n.get("to") != nil || n.get("outputs") != nil:
		b.add(step.At, "a step with a sink writes nothing else; make a step for each")
	case n.get("area") != nil:
		b.add(step.At, "a sink's area is its own; remove area, and declare the sink `protected: true` if it is")
	case step.From != "" || step.Command != nil:
		b.add(step.At, "a sink is fed from the lake; write a table first, and select from it with sql")
	case step.Sink != nil && step.Sink.Topic != "" && step.Mode != "append":
		b.add(step.At, "a topic only grows; add `stream: true`, or `mode: append`")
	case step.Streamed && (step.Sink == nil || step.Sink.Topic == ""):
		b.add(
			step.At,
			"this sink takes whole results, and a stream's rows could arrive twice; "+
				"stream into a table, and deliver that on a trigger",
		)
	case step.Mode != "overwrite" && step.Mode != "append":
		b.add(step.At, "a sink is overwritten or appended to; choose one of those modes")
	case slices.ContainsFunc(step.Expectations, func(e Expectation) bool { return e.Action == "quarantine" }):
		b.add(step.At, "a sink has no quarantine; use drop, or set the rows aside in an earlier step")
	case step.Sink == nil:
	case step.Sink.File != "" && step.Mode == "append":
		b.add(step.At, "a file is replaced whole; append to a table, and overwrite the sink with that")
	case step.Sink.Protected:
		step.Area = catalog.Protected
	}
}
