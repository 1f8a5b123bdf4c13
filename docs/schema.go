// Package docs embeds the published schema, so that editors and Sluice validate against the same file.
package docs

import _ "embed"

// Schema is the JSON Schema of sluice.yaml.
//
//go:embed sluice.schema.json
var Schema []byte
