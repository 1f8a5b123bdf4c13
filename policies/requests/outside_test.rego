package builtin_test

import data.builtin

outside_zones := {"raw": {"from": ["sources"]}, "core": {"from": ["raw"]}, "shop": {"from": ["core"]}}

inspected(facts) := {
	"action": "inspect",
	"principal": {"name": "eve", "roles": ["engineer"], "clearance": []},
	"zones": outside_zones,
	"inputs": [],
	"outside": object.union(
		{"namespace": "postgres://db:5432", "name": "d.marts.t", "area": "open", "columns": [], "inputs": []},
		facts,
	),
}

findings(request) := found if {
	found := builtin.upheld | builtin.tolerated with input as request
}

finding_rules(request) := {v.rule | some v in findings(request)}

exposed(class) := {"columns": [{
	"name": "c",
	"classes": [class],
	"paths": {class: ["d.public.p.email", "d.marts.t.c"]},
	"reasons": {class: "why"},
	"holds": {class: "an e-mail address"},
}]}

test_a_restricted_column_of_an_open_dataset_is_an_exposure if {
	every class in builtin.restricted_classes {
		finding_rules(inspected(exposed(class))) == {"exposure"}
	}
	finding_rules(inspected(exposed("pseudonym"))) == set()
	finding_rules(inspected(object.union(exposed("identifier"), {"area": "protected"}))) == set()
}

test_an_exposure_names_the_job_the_value_and_the_path if {
	some v in findings(inspected(object.union(exposed("identifier"), {"types": ["dbt model", "table"]})))
	v.reason == "this model puts an e-mail address into d.marts.t.c, which is open (why)"
	v.path == ["d.public.p.email", "d.marts.t.c"]
}

test_a_stewards_waiver_silences_a_finding_until_it_expires if {
	waiver := {
		"rule": "exposure", "columns": ["c"], "expires": "2030-01-01",
		"approved_by": "sam", "approver_roles": ["steward"],
	}
	waiving := object.union(inspected(exposed("identifier")), {"waivers": [waiver]})
	finding_rules(object.union(waiving, {"today": "2030-01-01"})) == set()
	finding_rules(object.union(waiving, {"today": "2030-01-02"})) == {"exposure", "waiver"}
}

flowing(from, to) := inspected({"zone": to, "inputs": [{"name": "d.s.t", "zone": from, "path": ["d.s.t"]}]})

test_an_outside_flow_follows_the_zones if {
	finding_rules(flowing("raw", "shop")) == {"zone-flow"}
	finding_rules(flowing("core", "shop")) == set()
	finding_rules(flowing("shop", "shop")) == set()
}
