package builtin_test

saved := object.union(table("lab"), {"area": "protected", "author": "ana", "made_from": ["core.a", "raw.b"]})

test_an_author_reads_while_cleared_for_all_origins if {
	query := reading("scientist", [saved])
	allowed([query, {"principal": {"clearance": ["core"], "grants": [{"scope": "raw.b"}]}}])
	denials([query, {"principal": {"clearance": ["core"]}}]) == {"clearance"}
	denials([query, {"principal": {"name": "bob", "clearance": ["core", "raw"]}}]) == {"clearance"}
}

test_an_author_does_not_read_their_closed_table if {
	closed := object.union(table("lab"), {"author": "ana", "closed": true})
	denials([reading("scientist", [closed])]) == {"closed"}
}

overwriting(author, how) := object.union(step([amount]), {"target": {"author": author}, "step": how})

test_changing_the_table_of_another_author_is_warned_of if {
	allowed([overwriting("bob", {})])
	{warning.rule | some warning in decision([overwriting("bob", {})]).warnings} == {"overwrite"}
	decision([overwriting("bob", {"force": true})]).warnings == set()
	decision([overwriting("eve", {})]).warnings == set()
}

test_an_upload_to_the_table_of_another_author_is_denied if {
	denials([overwriting("bob", {"upload": true})]) == {"overwrite"}
	allowed([overwriting("bob", {"upload": true, "force": true})])
}
