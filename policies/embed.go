// Package policies holds the built-in rules.
package policies

import "embed"

// Files has the Rego, its tests and its settings.
//
//go:embed *.rego data.json
var Files embed.FS
