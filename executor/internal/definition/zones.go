package definition

import (
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-data/sluice/catalog"
)

// allSources is the word in a zone's `from` that stands for all sources.
const allSources = "sources"

var (
	//go:embed presets
	presets embed.FS

	reservedZones = []string{
		"main",
		"temp",
		"system",
		"memory",
		"information_schema",
		"pg_catalog",
		allSources,
		"source",
		"sink",
	}
)

// presetModels has the YAML of each preset that has been parsed, by its name. A follower reads its definition again
// before each micro-batch.
var presetModels sync.Map

// presetZones panics on a name that the schema does not admit.
func presetZones(name string) []catalog.Zone {
	b := builder{project: &Project{}}
	model, isParsed := presetModels.Load(name)
	if !isParsed {
		text, err := presets.ReadFile("presets/" + name + ".yaml")
		if err != nil {
			panic(err)
		}
		model = parse(name, text, &b.problems)
		presetModels.Store(name, model)
	}
	b.setZones(model.(*node).get("zones").list())
	if err := b.err(); err != nil {
		panic(err)
	}
	return b.project.Zones
}

func (b *builder) setZones(list []*node) {
	b.project.Zones = nil
	declared := declarations{}
	for _, n := range list {
		zone := newZone(n)
		at := n.get("name").at
		declared.add(&b.problems, "zone", zone.Name, at)
		b.check(at, checkIdentifier("zone", zone.Name))
		if slices.Contains(reservedZones, zone.Name) {
			b.add(
				at,
				"the zone name %q is reserved; choose one that is none of: %s",
				zone.Name,
				strings.Join(reservedZones, ", "),
			)
		}
		zone.Retention = b.zoneRetention(zone, n.get("retention"))
		b.project.Zones = append(b.project.Zones, zone)
	}
	for i, n := range list {
		b.connect(&b.project.Zones[i], n)
	}
}

func newZone(n *node) catalog.Zone {
	roles := func(key string, fallback ...string) []string {
		if n.get(key) == nil {
			return fallback
		}
		return n.get(key).texts()
	}
	return catalog.Zone{
		Name:               strings.ToLower(n.get("name").text()),
		Description:        n.get("description").text(),
		Granularity:        n.get("granularity").text(),
		Schema:             n.get("schema").text(),
		Syntax:             n.get("syntax").text(),
		Semantics:          n.get("semantics").text(),
		Modelling:          n.get("modelling").text(),
		Governed:           valueOr(n.get("governed"), true),
		Historized:         valueOr(n.get("historized"), true),
		Persistent:         valueOr(n.get("persistent"), true),
		UseCaseIndependent: valueOr(n.get("use_case_independent"), false),
		Protected:          valueOr(n.get("protected"), false),
		Readers:            roles("readers", "admin", "steward", "engineer", "system"),
		Writers:            roles("writers", "admin", "engineer", "system"),
		Sinks:              valueOr(n.get("sinks"), false),
	}
}

// DefaultArea returns the area that a table is written to if none is named.
func (p *Project) DefaultArea(table string) catalog.Area {
	name, _, _ := strings.Cut(table, ".")
	if zone, _ := p.Zone(name); zone.Protected {
		return catalog.Protected
	}
	return catalog.Open
}

// connect fills in the attributes that name other zones.
func (b *builder) connect(zone *catalog.Zone, n *node) {
	zone.From = b.zoneList(n.get("from"), append(b.project.zoneNames(), allSources))
	for _, f := range n.get("promoters").entries() {
		if zone.Promoters == nil {
			zone.Promoters = map[string][]string{}
		}
		zone.Promoters[f.key] = b.zoneList(f.value, b.project.zoneNames())
	}
}

func (b *builder) zoneList(n *node, known []string) []string {
	names := []string{}
	for _, item := range n.list() {
		name := strings.ToLower(item.text())
		if !slices.Contains(known, name) {
			b.add(item.at, "unknown zone %q%s", name, suggestChoice(name, known))
		}
		names = append(names, name)
	}
	return names
}
