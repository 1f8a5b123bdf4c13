package builtin_test

import data.builtin

asks(action, role) := {"action": action, "inputs": [], "principal": {"name": "ana", "roles": [role], "clearance": []}}

cleared_for(grant) := {"principal": {"clearance": [grant]}}

from_api := {"step": {"origin": "api"}}

test_an_owner_edits_metadata_by_name_or_by_role if {
	denials([asks("write_metadata", "sales"), {"owners": ["kim"]}]) == {"permission"}
	allowed([asks("write_metadata", "sales"), {"owners": ["ana"]}])
	allowed([asks("write_metadata", "sales"), {"owners": ["sales"]}])
	denials([asks("write_glossary", "sales"), {"owners": ["ana"]}]) == {"permission"}
}

test_an_author_changes_what_they_made if {
	allowed([asks("edit_comment", "sales"), {"author": "ana"}])
	denials([asks("edit_comment", "sales"), {"author": "kim"}]) == {"permission"}
	denials([asks("write_metadata", "sales"), {"author": "ana"}]) == {"permission"}
}

test_tokens_need_full_clearance if {
	denials([asks("create_token", "admin"), cleared_for("raw")]) == {"clearance"}
	allowed([asks("create_token", "admin"), cleared_for("*")])
	denials([asks("create_token", "engineer"), cleared_for("*")]) == {"permission"}
}

test_protected_files_are_not_handed_out if {
	reads := {"via": "iceberg", "zones": zones, "inputs": [table("raw")]}
	allowed([asks("query", "admin"), reads])
	sealed := {"inputs": [object.union(table("raw"), {"area": "protected"})]}
	denials([asks("query", "admin"), cleared_for("*"), reads, sealed]) == {"clearance"}
}

test_an_unreviewed_load_needs_a_role_and_clearance if {
	load := {"source": "CRM", "inputs": [], "target": {"zone": "raw"}, "step": {"protected_source": true}}
	allowed([step([amount]), load])
	denials([step([amount]), load, from_api]) == {"clearance"}
	allowed([step([amount]), load, from_api, cleared_for("source.crm")])
	scientist := {"principal": {"roles": ["scientist"]}, "zones": {"raw": {"writers": ["scientist"]}}}
	denials([step([amount]), load, from_api, cleared_for("*"), scientist]) == {"permission"}
}

test_an_unreviewed_step_keeps_to_its_own_domain if {
	allowed([release([amount]), from_api, {"anonymize": {"domains": ["core.out"]}}])
	shared := {"anonymize": {"domains": ["research"]}}
	allowed([release([amount]), shared])
	denials([release([amount]), from_api, shared]) == {"pseudonym"}
	allowed([release([amount]), from_api, shared, cleared_for("*")])
}

test_an_action_that_nobody_has_says_what_to_do if {
	contains(builtin.permission_fix("write_iceberg"), "step")
	contains(builtin.permission_fix("no_such_action"), "nobody")
	builtin.permission_fix("manage_tokens") == "ask one of: admin, its author"
}
