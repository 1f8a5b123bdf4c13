# What the tests share: a lake, the inputs of steps in it, and a short form of the gate's answer.
package builtin_test

import data.builtin

zones := {
	"raw": {"from": ["sources"], "readers": ["engineer", "admin"], "writers": ["engineer"]},
	"lab": {"from": ["raw"], "readers": ["everyone"], "writers": ["scientist"]},
	"core": {
		"from": ["raw", "lab"], "readers": ["everyone"],
		"writers": ["engineer"], "promoters": {"scientist": ["lab"]},
	},
	"shop": {"from": ["core"], "readers": ["everyone"], "writers": ["engineer"]},
	"vault": {"from": null, "readers": null, "writers": null},
}

table(zone) := {"name": sprintf("%s.t", [zone]), "zone": zone, "area": "open"}

column(name, classes) := {"name": name, "type": "VARCHAR", "classes": classes, "origin": sprintf("raw.t.%s", [name])}

person := object.union(column("id", ["identifier"]), {"subject": "customer"})

zip := column("zip", ["quasi"])

illness := column("illness", ["sensitive"])

amount := column("amount", ["public"])

influenced(name, class, kind) := {"target": {"influences": [influence]}} if {
	id := sprintf("raw.t.%s", [name])
	influence := {"column": id, "origin": id, "class": class, "kind": kind, "path": [id, "core.out"]}
}

# An engineer writes these columns from raw into an open table of core.
step(columns) := {
	"action": "write",
	"phase": "before",
	"principal": {"name": "eve", "roles": ["engineer"], "clearance": []},
	"zones": zones,
	"inputs": [table("raw")],
	"target": {"name": "core.out", "zone": "core", "area": "open", "columns": columns, "influences": []},
}

# The same, with the subject column and through an anonymize block.
release(columns) := object.union(
	step(array.concat([person], columns)),
	{"anonymize": {"subject": "id", "k": 5, "l": 2, "max_suppression": 0.1, "columns": {}}},
)

techniques(by_column) := {"anonymize": {"columns": by_column}}

aggregated(by, measures) := {"anonymize": {"aggregate": {"by": by, "measures": measures}}}

measure(function, name) := {"name": "m", "function": function, "column": name, "quantile": 0}

protected := {"target": {"area": "protected"}}

# Figures that just pass, but for the given ones.
measured(figures) := {"phase": "after", "measured": object.union(
	{"rows": 90, "input_rows": 100, "withheld_rows": 10, "smallest_group": 5, "group_columns": ["zip"], "findings": []},
	figures,
)}

# The violations of the input that these parts make together.
violations(parts) := found if {
	document := object.union_n(parts)
	found := builtin.violations with input as document
}

decision(parts) := found if {
	document := object.union_n(parts)
	found := builtin.decision with input as document
}

# Each violation as "RULE" or "RULE COLUMN".
denials(parts) := {trim_space(concat(" ", [v.rule, object.get(v, "column", "")])) | some v in found} if {
	found := violations(parts)
}

allowed(parts) if denials(parts) == set()

test_a_violation_gives_column_path_and_fix if {
	email := object.union(column("e", ["identifier"]), {"paths": {"identifier": ["raw.t.email", "core.out.e"]}})
	some v in violations([release([email])])
	v.column == "e"
	v.path == ["raw.t.email", "core.out.e"]
	startswith(v.message, "e is an identifier, and would be readable in core.out. Path: raw.t.email -> core.out.e. Fix: ")
	endswith(v.message, "`anonymize: {columns: {e: drop}}`")
}

test_a_block_with_a_protected_target_only_transforms if {
	block := {"anonymize": {"subject": "", "k": 1, "l": 1}}
	allowed([release([column("email", ["identifier"]), zip, illness]), block, protected, {"phase": "after"}])
}

test_an_unknown_area_counts_as_open if {
	denials([step([zip]), {"target": {"area": "other"}}]) == {"anonymize-required zip"}
}
