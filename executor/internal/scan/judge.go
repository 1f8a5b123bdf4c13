package scan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// judge asks the gate about each scanned dataset, and each table of the lake that outside classes have flowed into.
func (v *survey) judge(ctx context.Context, who policy.Principal) error {
	for _, id := range slices.Concat(v.ids, slices.Sorted(maps.Keys(v.inLake))) {
		input := policy.Input{Principal: who, Object: id, Outside: v.describe(id)}
		if input.Outside == nil {
			continue
		}
		if err := v.judgeDataset(ctx, input); err != nil {
			return err
		}
	}
	return nil
}

// judgeDataset adds a dataset's findings. If it has waivers, the gate is also asked without them, to learn what they
// silence.
func (v *survey) judgeDataset(ctx context.Context, unwaived policy.Input) error {
	id := unwaived.Object
	waivers := v.waiversFor(id)
	input := unwaived
	authz.AddWaivers(&input, v.Definition, waivers)
	upheld, err := v.Guard.Inspect(ctx, input)
	if err != nil {
		return err
	}
	for _, objection := range upheld {
		v.findings = append(v.findings, v.finding(id, objection))
	}
	if len(waivers) == 0 {
		return nil
	}
	all, err := v.Guard.Inspect(ctx, unwaived)
	if err != nil {
		return err
	}
	for _, objection := range all {
		isSame := func(other catalog.Violation) bool { return other.Message == objection.Message }
		if !slices.ContainsFunc(upheld, isSame) {
			f := v.finding(id, objection)
			f.Waiver = waiverText(waivers, objection)
			f.Fix = ""
			v.waived = append(v.waived, f)
		}
	}
	return nil
}

// waiverText says who has accepted an objection, and why.
func waiverText(waivers []catalog.Waiver, objection catalog.Violation) string {
	var texts []string
	for _, w := range waivers {
		if w.Rule == objection.Rule && (objection.Column == "" || hasName(w.Columns, objection.Column)) {
			texts = append(texts, w.ApprovedBy+": "+w.Reason)
		}
	}
	return strings.Join(texts, "; ")
}

// describe returns a dataset as the gate sees it, or nil if there is nothing to judge.
func (v *survey) describe(id string) *policy.Outside {
	d := v.dataset(id)
	described := &policy.Outside{Zone: d.Zone, Area: d.Area, Inputs: []policy.OutsideInput{}}
	described.Namespace, described.Name = catalog.SplitID(id)
	if d.Kind != catalog.External {
		for _, c := range d.Columns {
			if c = v.labelled(id, c); c.Inferred {
				described.Columns = append(described.Columns, v.describeColumn(id, c))
			}
		}
		if d.Kind == catalog.Source || described.Columns == nil {
			return nil
		}
		return described
	}
	if d.Scanned == nil || isGone(d) {
		return nil
	}
	described.Systems = d.Scanned.Systems
	described.Types = d.Scanned.Types
	described.Columns = []policy.OutsideColumn{}
	for _, c := range d.Columns {
		if c.Gone.IsZero() {
			described.Columns = append(described.Columns, v.describeColumn(id, c))
		}
	}
	for _, input := range v.zonedInputs(id) {
		input.Path = extended(input.Path, described.Name)
		described.Inputs = append(described.Inputs, input)
	}
	return described
}

func (v *survey) describeColumn(dataset string, c catalog.Column) policy.OutsideColumn {
	described := policy.OutsideColumn{Column: c, Holds: map[catalog.Class]string{}}
	labels := v.graph.labels[v.node(catalog.ColumnKey(dataset, c.Name))]
	for _, class := range c.Classes {
		if labels[class].holds != "" {
			described.Holds[class] = labels[class].holds
		}
		if labels[class].coarse {
			described.Coarse = append(described.Coarse, class)
		}
	}
	return described
}

// zonedInputs returns the nearest datasets upstream that have a zone. Their paths end before the dataset itself.
// A dataset without a zone passes on one input of each zone, so that it cannot be used to get around the zones.
func (v *survey) zonedInputs(id string) []policy.OutsideInput {
	if inputs, isKnown := v.zoned[id]; isKnown {
		return inputs
	}
	v.zoned[id] = nil // ends a cycle
	var inputs []policy.OutsideInput
	for _, from := range v.inputs[id] {
		name := nameOf(from)
		if zone := v.dataset(from).Zone; zone != "" {
			inputs = append(inputs, policy.OutsideInput{Name: name, Zone: zone, Path: []string{name}})
			continue
		}
		for _, further := range v.zonedInputs(from) {
			isInSameZone := func(known policy.OutsideInput) bool { return known.Zone == further.Zone }
			if !slices.ContainsFunc(inputs, isInSameZone) {
				further.Path = extended(further.Path, name)
				inputs = append(inputs, further)
			}
		}
	}
	v.zoned[id] = inputs
	return inputs
}

// waiversFor returns the systems' waivers that name a dataset or its columns, with those columns' own names.
func (v *survey) waiversFor(id string) (waivers []catalog.Waiver) {
	d, table, systems := v.dataset(id), id, v.Definition.Systems
	if d.Kind == catalog.External {
		table = v.sightings(id)[0].Name
		isOther := func(s *definition.System) bool { return !slices.Contains(d.Scanned.Systems, s.Name) }
		systems = slices.DeleteFunc(slices.Clone(systems), isOther)
	}
	for _, system := range systems {
		for _, w := range system.Waivers {
			rules := v.rules[system.Name]
			isWhole := rules.waives(w, table, nameOf(id))
			isNotNamed := func(column string) bool {
				return !rules.waives(w, dotted(table, column), dotted(nameOf(id), column)) && !isWhole
			}
			w.Columns = slices.DeleteFunc(d.ColumnNames(), isNotNamed)
			// A finding about the whole dataset is not waived by naming one of its columns.
			if isWhole || len(w.Columns) > 0 && w.Rule != "zone-flow" {
				waivers = append(waivers, w)
			}
		}
	}
	return waivers
}

func (v *survey) finding(id string, objection catalog.Violation) contract.ScanFinding {
	f := contract.ScanFinding{
		Rule:    objection.Rule,
		Column:  objection.Column,
		Message: objection.Message,
		Path:    append([]string{}, objection.Path...),
		Reason:  objection.Reason,
		Fix:     objection.Fix,
		Systems: []string{},
	}
	f.Namespace, f.Dataset = catalog.SplitID(id)
	for _, s := range v.sightings(id) {
		f.File = cmp.Or(f.File, s.File)
	}
	node := v.node(catalog.ColumnKey(id, f.Column))
	f.Origins = atMost(v.graph.originsOf(node), maxOrigins)
	passed := []string{id}
	for _, l := range v.graph.labels[node] {
		for _, column := range l.path {
			dataset, _ := catalog.SplitColumnID(column)
			passed = append(passed, dataset)
		}
	}
	for _, dataset := range passed {
		for _, system := range v.systemsOf(dataset) {
			f.Systems = sortedSet(append(f.Systems, system.Name))
		}
	}
	return f
}
