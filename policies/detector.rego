# What the detector recognises does not reach an open area, whatever its column is declared to be.
package builtin

scanning if {
	open_target
	input.phase != "before"
	has_rows
}

violations contains violation("personal-data", "the rows were not scanned for personal data", "run the step again") if {
	scanning
	not is_array(measured(["findings"], null))
}

violations contains violation_at("personal-data", name, [origin], reason, personal_data_fix(name)) if {
	scanning
	some name, findings in convincing_findings
	origin := object.get(columns, [name, "origin"], name)
	reason := sprintf("%s holds %s", [name, concat("; ", {described(finding) | some finding in findings})])
}

convincing_findings[finding.column] contains finding if {
	some finding in input.measured.findings
	not by_chance(finding)
}

# A tenth of all numbers pass a card's check, so such matches count only where few of their look-alikes fail.
by_chance(finding) if {
	finding.evidence in {"bare", "grouped"}
	finding.count < least_share(finding) * (finding.count + finding.look_alikes)
}

least_share(finding) := share_for_many if {
	is_many(finding.count)
	has_check_digit(finding.kind)
} else := data.settings.match_share

is_many(matches) if matches >= data.settings.many_matches

share_for_many := min({data.settings.match_share, data.settings.many_matches_share})

# Far more than a tenth of the other kinds' look-alikes pass.
has_check_digit(kind) if not kind in {"phone", "ip_address", "us_ssn", "uk_nino"}

described(finding) := sprintf("%v of the kind %s, first in %s %s", [finding.count, finding.kind, noun, rows]) if {
	rows := concat(", ", [format_int(row, 10) | some row in finding.rows])
	noun := ["row", "rows"][min({count(finding.rows), 2}) - 1]
} else := sprintf("values of the kind %s", [object.get(finding, "kind", "unknown")])

personal_data_fix(name) := sprintf("load the files with `--area protected`, or take %s out of them", [name]) if {
	input.step.upload
} else := concat("", [
	sprintf("declare `%s: identifier` in its source and load it with `area: protected`; ", [yaml_name(name)]),
	sprintf("or take the matches out with `anonymize: {columns: {%s: scrub}}`; ", [yaml_name(name)]),
	sprintf("or, if they may be open, add `waivers: [{rule: personal-data, columns: [%s], ", [yaml_name(name)]),
	"reason: WHY, approved_by: STEWARD, expires: DATE}]`",
])
