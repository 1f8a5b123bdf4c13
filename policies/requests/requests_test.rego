package builtin_test

import data.builtin

asker := {"name": "ada", "roles": ["admin"], "clearance": []}

request_denials(request) := {[v.rule, object.get(v, "column", "")] | some v in found} if {
	found := builtin.upheld with input as object.union({"principal": asker, "object": "raw.t", "inputs": []}, request)
}

shipping(shipment) := {
	"action": "act_as_lagoon",
	"shipment": object.union({"table": "raw.t", "source": "t", "protected": false}, shipment),
}

shipped(class, declared) := shipping({"columns": [{"name": "c", "class": class, "declared_class": declared}]})

test_a_protected_shipment_is_not_loaded_into_an_open_table if {
	request_denials(shipping({"protected": true, "open_targets": ["raw.t"]})) == {["shipment", ""]}
	request_denials(shipping({"protected": true})) == set()
	request_denials(shipping({"open_targets": ["raw.t"]})) == set()
}

test_a_shipped_column_keeps_its_class_or_gets_a_stricter_one if {
	request_denials(shipped("sensitive", "quasi")) == {["shipment", "c"]}
	request_denials(shipped("identifier", "public")) == {["shipment", "c"]}
	request_denials(shipped("quasi", "quasi")) == set()
	request_denials(shipped("quasi", "unclassified")) == set()
	request_denials(shipped("public", "sensitive")) == set()
}

test_a_shipped_key_keeps_its_subject if {
	key := {"name": "id", "class": "identifier", "declared_class": "identifier", "subject": "customer"}
	request_denials(shipping({"columns": [key]})) == {["shipment", "id"]}
	request_denials(shipping({"columns": [object.union(key, {"declared_subject": "agent"})]})) == {["shipment", "id"]}
	request_denials(shipping({"columns": [object.union(key, {"declared_subject": "customer"})]})) == set()
}

test_a_release_is_not_restored if {
	request_denials({"action": "restore_version", "release": true}) == {["restore", ""]}
	request_denials({"action": "restore_version"}) == set()
}

test_a_profile_hides_the_ranges_of_personal_columns_and_of_protected_tables if {
	profiled := [
		{"name": "amount", "classes": ["public"]},
		{"name": "band", "classes": ["anonymized"]},
		{"name": "id", "classes": ["pseudonym"]},
		{"name": "zip", "classes": ["quasi"]},
	]
	in_open := {"action": "read_metadata", "profile": {"area": "open", "columns": profiled}}
	request_denials(in_open) == {["range", "id"], ["range", "zip"]}
	request_denials({"action": "read_metadata", "profile": {"area": "protected", "columns": []}}) == {["range", ""]}
}

dropping(roles, zone) := {
	"action": "drop_table",
	"principal": {"name": "ada", "roles": roles, "clearance": []},
	"target": {"name": sprintf("%s.t", [zone]), "zone": zone, "area": "open", "columns": []},
	"zones": zones,
}

test_a_table_is_dropped_by_a_writer_of_its_zone_or_by_its_author if {
	request_denials(dropping(["engineer"], "raw")) == set()
	request_denials(dropping(["engineer"], "lab")) == {["zone-access", ""]}
	request_denials(dropping(["scientist"], "lab")) == {["permission", ""]}
	request_denials(object.union(dropping(["scientist"], "core"), {"author": "ada"})) == set()
	request_denials(dropping(["engineer"], "abolished")) == set()
}

archiving(roles) := {
	"action": "maintain",
	"operation": "archive_audit",
	"principal": {"name": "ada", "roles": roles, "clearance": []},
}

test_archiving_the_audit_trail_takes_the_rights_to_maintain_and_to_read_it if {
	request_denials(archiving(["admin"])) == set()
	request_denials(archiving(["engineer", "steward"])) == set()
	count(request_denials(archiving(["engineer"]))) == 1
	count(request_denials(archiving(["steward"]))) == 1
}
