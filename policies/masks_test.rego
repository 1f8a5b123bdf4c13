package builtin_test

own_area := {"entry": 1, "to": ["ana"], "rows": "area = 1", "columns": {"Email": "redact", "plan": "drop"}}

all_rows := {"entry": 2, "to": ["agent"]}

masked(changes) := object.union_n([
	table("shop"),
	{"area": "protected", "limited": true, "version": 3, "restricted": ["email", "name"], "access": [own_area, all_rows]},
	changes,
])

test_the_first_entry_that_admits_the_reader_holds if {
	query := reading("agent", [masked({})])
	allowed([query])
	decision([query]).access == {object.union(own_area, {"table": "shop.t", "version": 3, "hidden": {"name", "plan"}})}

	some entry in decision([query, {"principal": {"name": "bob"}}]).access
	entry.entry == 2
	entry.hidden == {"email", "name"}
}

test_a_reader_whom_no_entry_admits_needs_clearance if {
	denials([reading("guest", [masked({})]), {"principal": {"name": "bob"}}]) == {"clearance"}
	denials([reading("guest", [masked({"area": "open"})]), {"principal": {"name": "bob"}}]) == {"clearance"}
}

test_clearance_gives_the_whole_table if {
	query := [reading("agent", [masked({"named": ["name"]})]), {"principal": {"clearance": ["shop"]}}]
	allowed(query)
	decision(query).access == set()
}

test_naming_a_hidden_column_is_denied if {
	denials([reading("agent", [masked({"named": ["NAME", "email"]})])]) == {"hidden-column NAME"}
}

test_an_entry_opens_no_zone_readers_list_or_closed_table if {
	denials([reading("agent", [masked({"zone": "raw"})])]) == {"zone-access"}
	denials([reading("agent", [masked({"readers": ["bob"]})])]) == {"zone-access"}
	denials([reading("agent", [masked({"area": "open", "closed": true})])]) == {"clearance", "closed"}
}

test_an_entry_is_only_for_queries if {
	"clearance" in denials([moving("engineer", [masked({})], "shop")])
	denials([reading("agent", [masked({"area": "open"})]), {"via": "iceberg"}]) == {"clearance"}
	denials([reading("agent", [object.remove(masked({}), ["access"])])]) == {"clearance"}
}
