package definition

import "cmp"

// builder turns validated files into a project, and makes the checks that a schema cannot express. It skips invalid
// nodes, whose problems have been reported already.
type builder struct {
	problems
	project  *Project
	writers  map[string]*Step // the first step that writes each table
	included []*node          // the names of included pipelines
	// submitted is set while a pipeline from the API is read.
	submitted  bool
	expansions int // how many step entries have been read, with templates expanded
}

func (b *builder) build(documents []document) {
	root, p := documents[0].root, b.project
	p.Name = cmp.Or(root.get("name").text(), p.Name)
	p.Encryption = cmp.Or(root.get("encryption").text(), p.Encryption)
	p.Policy = b.policySettings(root.get("policy"))
	if own := root.get("zones").list(); own != nil {
		b.setZones(own)
	} else if preset := root.get("zones").text(); preset != "" {
		p.Zones = presetZones(preset)
	}
	b.setTags(root.get("tags"))
	b.setStorage(root.get("storage"))
	for _, f := range b.section(documents, "tables", "table") {
		b.addTable(f)
	}
	roles := p.knownRoles()
	b.setSpark(root)
	b.setMemory(root.get("memory"))
	p.Parallel = int(root.get("parallel").number())
	b.setKafka(root.get("kafka"))
	for _, f := range b.section(documents, "sources", "source") {
		b.addSource(f)
		b.setKind(p.Sources[f.key], f.value)
		p.Sources[f.key].Stated = stated(f.value.get("stated"))
	}
	for _, f := range b.section(documents, "sinks", "sink") {
		b.addSink(f)
	}
	for _, f := range b.section(documents, "systems", "system") {
		b.addSystem(f)
	}
	for _, f := range b.section(documents, "users", "user") {
		b.addUser(f, roles)
	}
	b.setService(root, roles)
	for _, f := range b.section(documents, "templates", "template") {
		p.templates[f.key] = f.value
		b.readFilesOfTemplate(f.value)
	}
	for _, f := range b.section(documents, "pipelines", "pipeline") {
		b.addPipeline(f)
	}
	b.addTests(documents)
	b.addWebhooks(root.get("notify"))
	b.setLagoon(root.get("lagoon"))
	p.LagoonsTopic = b.topic(root.get("lagoons").get("topic"))
	b.checkAccess()
	b.checkIncluded()
	b.linkSources()
	b.checkShared()
	b.checkSharedMerges()
	b.checkRenames()
	b.completeRenames()
}

func (b *builder) policySettings(n *node) Policy {
	policy := Policy{
		MinK:             int(n.get("min_k").number()),
		MinL:             int(n.get("min_l").number()),
		MatchShare:       n.get("match_share").number(),
		ManyMatches:      n.get("many_matches").number(),
		ManyMatchesShare: n.get("many_matches_share").number(),
		PrivacyBudgets:   b.privacyBudgets(n.get("privacy_budget")),
	}
	if enforce := n.get("enforce"); enforce != nil {
		policy.Enforce = enforce.texts()
	}
	if maxUnique := n.get("max_unique"); maxUnique != nil {
		policy.MaxUnique = new(maxUnique.number())
	}
	return policy
}

// section gathers the entries under one top-level key from all files.
func (b *builder) section(documents []document, key, what string) []field {
	var all []field
	for _, d := range documents {
		all = append(all, d.root.get(key).entries()...)
	}
	return b.checkUnique(all, what)
}

// checkUnique reports keys that are declared twice, and returns the fields unchanged.
func (b *builder) checkUnique(fields []field, what string) []field {
	declared := declarations{}
	for _, f := range fields {
		declared.add(&b.problems, what, f.key, f.at)
	}
	return fields
}

// check records an error as a problem at a position, and reports whether there was none.
func (b *builder) check(at Position, err error) bool {
	if err != nil {
		b.add(at, "%v", err)
	}
	return err == nil
}

func (b *builder) tableName(text string, at Position) string {
	name, err := b.project.TableName(text)
	b.check(at, err)
	return name
}
