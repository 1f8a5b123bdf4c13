// Package policies holds the built-in rules.
package policies

import (
	"embed"
	"regexp"
)

// Files has the Rego, its tests and its settings. The rules in the folder requests never judge a step.
//
//go:embed *.rego requests/*.rego data.json
var Files embed.FS

//go:embed common.rego
var common string

// RestrictedClasses returns the classes that keep a column in protected areas. They are defined once, as the set
// restricted_classes in common.rego. It is read here as text, so that the package catalog need not depend on OPA.
func RestrictedClasses() []string {
	set := regexp.MustCompile(`(?m)^restricted_classes := \{(.*)\}$`).FindStringSubmatch(common)
	return regexp.MustCompile(`\w+`).FindAllString(set[1], -1)
}
