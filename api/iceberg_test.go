package api_test

import "testing"

func TestIcebergCatalog(t *testing.T) {
	l := town(t)
	root, analyst := l.as(t, "root"), l.as(t, "analyst")
	const zones = "/iceberg/v1/namespaces"
	analyst.get("/iceberg/v1/config").hides("POST", "DELETE")
	analyst.get(zones).says(`["delivery"]`)
	analyst.get(zones+"?parent=raw").has("namespaces", "[]")
	analyst.call("GET", zones+"/none/tables", nil).is(404).has("error.type", `"NoSuchNamespaceException"`)
	analyst.call("GET", zones+"/raw/tables/none", nil).is(404).has("error.type", `"NoSuchTableException"`)
	analyst.get(zones+"/delivery/tables").has("identifiers.*.name", `["prices","regions"]`)
	analyst.get(zones+"/raw/tables").has("identifiers", "[]")
	root.get(zones+"/raw/tables").has("identifiers.*.name", `["goods"]`)
	first := root.get(zones+"/delivery/tables?pageToken=&pageSize=2").has("identifiers.*.name", `["board","prices"]`)
	root.get(
		zones+"/delivery/tables?pageToken="+first.text("next-page-token"),
	).has(
		"identifiers.*.name",
		`["regions"]`,
	).has(
		"next-page-token",
		"null",
	)

	analyst.call("GET", zones+"/delivery/tables/board", nil).is(403).has("error.type", `"ForbiddenException"`)
	root.call("GET", zones+"/raw/tables/people", nil).is(403).says("protected")
	root.call("GET", zones+"/source/tables/people", nil).is(404)
	analyst.get(
		zones+"/delivery/tables/prices",
	).has(
		"metadata.format-version",
		"2",
	).has(
		"metadata-location",
		encode(root.get("datasets/delivery.prices").at("metadata_location")),
	)
	// Asking whether a table exists is no read of it.
	root.call("HEAD", zones+"/delivery/tables/prices", nil).is(204)
	analyst.call("HEAD", zones+"/delivery/tables/board", nil).is(403)
	root.get(
		"datasets/delivery.prices/reads?limit=1",
	).has(
		"items.0.via",
		`"iceberg"`,
	).has(
		"items.0.principal",
		`"analyst"`,
	)

	for _, write := range [][2]string{
		{"POST", zones},
		{"POST", zones + "/raw/tables"},
		{"POST", zones + "/raw/tables/goods"},
		{"DELETE", zones + "/raw/tables/goods"},
		{"POST", "/iceberg/v1/tables/rename"},
		{"POST", "/iceberg/v1/transactions/commit"},
	} {
		root.call(write[0], write[1], object{}).is(403).says("read-only")
	}
	root.get("audit?action=write_iceberg&limit=1").has("items.*.allowed", "[false]")
}
