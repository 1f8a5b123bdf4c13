package definition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
)

// LoadTime is the column that says when a row was loaded into a vault.
const LoadTime = "load_ts"

// RecordSource is the column that names the table from which a vault's row came.
const RecordSource = "record_source"

// vault expands a `vault` block into the steps that fill a Data Vault from one table. They commit together.
type vault struct {
	*builder
	base       Step
	from, zone string
	// keys holds the business keys of each hub, and members the hubs of each link.
	keys, members map[string][]string
	steps         []*Step
}

func (b *builder) vault(entry *node, pipeline string) []*Step {
	n := entry.get("vault")
	v := &vault{builder: b, zone: n.get("zone").text(), keys: map[string][]string{}, members: map[string][]string{}}
	if from := n.get("from"); from != nil {
		v.from = b.tableName(from.text(), from.at)
	} else if n.get("hubs") != nil || n.get("keys") != nil {
		b.add(n.at, "the vault has hubs and no input; add `from: ZONE.TABLE`")
	}
	name := cmp.Or(entry.get("name").text(), v.from, "vault")
	v.base = Step{
		Pipeline: pipeline, Name: name, Group: pipeline + "/" + name + entry.at.String(), Submitted: b.submitted,
		Area: catalog.Area(entry.get("area").text()),
	}
	v.base.Description = entry.get("description").text()
	for _, f := range entry.fields {
		if !slices.Contains([]string{"vault", "name", "description", "area"}, f.key) {
			b.add(f.at, "a step with `vault` takes only `name`, `description` and `area`; remove %s", f.key)
		}
	}
	for _, f := range n.get("keys").entries() {
		v.keys[f.key] = f.value.textsOrOne()
	}
	for _, f := range n.get("hubs").entries() {
		v.hub(f)
	}
	for _, f := range n.get("links").entries() {
		v.link(f)
	}
	for _, f := range n.get("satellites").entries() {
		v.satellite(f)
	}
	for _, f := range n.get("pits").entries() {
		v.pointInTime(f)
	}
	return v.steps
}

func (v *vault) table(kind, name string) string {
	return strings.ToLower(v.zone + "." + kind + "_" + name)
}

func (v *vault) addStep(at Position, table, mode, sql string) *Step {
	step := v.base
	step.At = at
	step.To = v.tableName(table, at)
	step.Area = cmp.Or(step.Area, v.project.DefaultArea(step.To))
	step.Mode = mode
	step.SQL = sql
	step.Name += " to " + step.To
	v.steps = append(v.steps, &step)
	return &step
}

// load adds the step that merges into a hub, link or satellite. Its key is that of the hub or link named parent. It
// skips rows in which a business key is NULL.
func (v *vault) load(f field, kind, parent string, merge Merge, more ...string) {
	var selected, present []string
	hubs := v.members[parent]
	if hubs != nil {
		var keys []string
		for _, hub := range hubs {
			keys = append(keys, v.keys[hub]...)
		}
		selected = append(selected, lineage.HashKey(keys...)+" AS "+hashColumn(parent))
	} else {
		hubs = []string{parent}
	}
	for _, hub := range hubs {
		selected = append(selected, lineage.HashKey(v.keys[hub]...)+" AS "+hashColumn(hub))
		for _, key := range v.keys[hub] {
			present = append(present, sqltext.Name(key)+" IS NOT NULL")
		}
	}
	selected = append(selected, more...)
	selected = append(selected, "now() AS "+LoadTime, sqltext.String(v.from)+" AS "+RecordSource)
	sql := fmt.Sprintf(
		"SELECT %s FROM %s WHERE %s",
		strings.Join(selected, ", "),
		sqltext.Table(v.from),
		strings.Join(present, " AND "),
	)
	merge.Key = []string{parent + "_hk"}
	merge.Stamped = true
	step := v.addStep(f.at, v.table(kind, f.key), "merge", sql)
	step.Merge = merge
}

func hashColumn(name string) string { return sqltext.Name(name + "_hk") }

func (v *vault) hub(f field) {
	v.keys[f.key] = f.value.textsOrOne()
	var named []string
	for i, key := range v.keys[f.key] {
		name := f.key + "_key"
		if len(v.keys[f.key]) > 1 {
			name += fmt.Sprint("_", i+1)
		}
		named = append(named, sqltext.Name(key)+" AS "+sqltext.Name(name))
	}
	v.load(f, "hub", f.key, Merge{OnMatch: Keep}, named...)
}

func (v *vault) link(f field) {
	hubs := slices.Sorted(maps.Keys(v.keys))
	for _, hub := range f.value.list() {
		if v.keys[hub.text()] == nil {
			v.add(hub.at, "this step has no hub %q%s", hub.text(), suggestChoice(hub.text(), hubs))
			return
		}
	}
	if v.keys[f.key] != nil {
		v.add(f.at, "%s is a hub already; give the link a name of its own", f.key)
		return
	}
	v.members[f.key] = f.value.texts()
	v.load(f, "link", f.key, Merge{OnMatch: Keep})
}

// satellite adds the step that loads a satellite, and a view of each key's latest row.
func (v *vault) satellite(f field) {
	parent := f.value.get("of").text()
	if v.keys[parent] == nil && v.members[parent] == nil {
		known := slices.AppendSeq(slices.Sorted(maps.Keys(v.keys)), maps.Keys(v.members))
		v.add(f.at, "this step has no hub or link %q%s", parent, suggestChoice(parent, known))
		return
	}
	columns := f.value.get("columns").texts()
	for i, name := range columns {
		columns[i] = sqltext.Name(name)
	}
	v.load(f, "sat", parent, Merge{OnMatch: Satellite, OrderBy: f.value.get("order_by").text()}, columns...)
	table := v.table("sat", f.key)
	if v.writers[table+"_current"] == nil {
		latest := fmt.Sprintf("FROM %s QUALIFY row_number() OVER (PARTITION BY %s ORDER BY %s DESC) = 1",
			sqltext.Table(table), hashColumn(parent), LoadTime)
		v.addStep(f.at, table+"_current", "view", latest)
	}
}

// pointInTime adds the step for a point-in-time table. For each moment at which any of a key's satellites changed, the
// table has the load time of each satellite's row that was current then.
func (v *vault) pointInTime(f field) {
	key := hashColumn(f.key)
	var moments []string
	var selected, joins string
	for i, name := range f.value.texts() {
		table := sqltext.Table(v.table("sat", name))
		moments = append(moments, fmt.Sprintf("SELECT %s, %s FROM %s", key, LoadTime, table))
		selected += fmt.Sprintf(", s%d.%s AS %s", i, LoadTime, sqltext.Name(name+"_"+LoadTime))
		joins += fmt.Sprintf(
			" ASOF LEFT JOIN %s s%d ON s%[2]d.%[3]s = m.%[3]s AND m.%[4]s >= s%[2]d.%[4]s",
			table,
			i,
			key,
			LoadTime,
		)
	}
	sql := fmt.Sprintf("SELECT m.%s, m.%s AS as_of%s FROM (%s) m%s",
		key, LoadTime, selected, strings.Join(moments, " UNION "), joins)
	v.addStep(f.at, v.table("pit", f.key), "overwrite", sql)
}
