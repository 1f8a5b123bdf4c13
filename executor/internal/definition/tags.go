package definition

import (
	"slices"
	"strings"
)

// setTags reads which tags follow lineage.
func (b *builder) setTags(n *node) {
	for _, f := range b.checkUnique(n.entries(), "tag") {
		if f.key == "" || f.key != strings.TrimSpace(f.key) {
			b.add(
				f.at,
				"the tag %q is empty or has spaces around it; write it as `sluice annotate --tag` takes it",
				f.key,
			)
		}
		b.check(f.at, checkLabel("tag", f.key))
		if valueOr(f.value.get("follow"), false) {
			b.project.FollowingTags = append(b.project.FollowingTags, f.key)
		}
	}
	slices.Sort(b.project.FollowingTags)
}

// purposes reads the purposes among a table's settings.
func (b *builder) purposes(settings *node, table string) (purposes []string) {
	for _, item := range settings.get("purposes").list() {
		b.check(item.at, checkLabel("purpose", item.text()))
		purposes = append(purposes, strings.TrimSpace(item.text()))
	}
	if len(purposes) > 0 && settings.get("publish").text() == "delta" {
		b.add(settings.get("purposes").at,
			"%s has `publish: delta`, and a Delta reader would need no clearance; remove one of the two", table)
	}
	return purposes
}
