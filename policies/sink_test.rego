package builtin_test

to_sink := {
	"step": {"mode": "overwrite", "origin": "files", "sink": {"kind": "file", "from_api": ["append"]}},
	"target": {"name": "sink.out", "zone": "sink"},
}

from_shop := {"inputs": [table("shop")], "zones": {"shop": {"sinks": true}}}

test_only_some_zones_feed_open_sinks if {
	denials([step([amount]), to_sink]) == {"zone-flow"}
	allowed([step([amount]), to_sink, from_shop])
	allowed([step([person]), to_sink, protected])
}

test_a_pseudonym_goes_only_to_a_protected_sink if {
	token := column("token", ["pseudonym"])
	denials([step([token]), to_sink, from_shop]) == {"pseudonym token"}
	allowed([step([token]), to_sink, from_shop, protected])
}

test_delivering_is_a_permission if {
	denials([step([amount]), to_sink, from_shop, {"principal": {"roles": ["scientist"]}}]) == {"permission"}
}

test_the_api_writes_a_sink_only_as_declared if {
	denials([step([amount]), to_sink, from_shop, {"step": {"origin": "api"}}]) == {"sink"}
	allowed([step([amount]), to_sink, from_shop, {"step": {"origin": "api", "mode": "append"}}])
}
