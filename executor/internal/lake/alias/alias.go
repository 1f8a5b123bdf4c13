// Package alias hides the names of protected files, which may reveal as much as their rows do.
//
// Whatever Sluice stores has an alias in place of such a name: a keyed digest of the name and of the table that the
// file is loaded into. The name itself is stored once, encrypted. The package query shows it again to readers who may
// query that table.
package alias

import (
	"regexp"

	"github.com/sluice-data/sluice/catalog"
)

// Kind says what an alias stands for.
type Kind string

const (
	// File is the kind of a file's name.
	File Kind = "file"
	// Note is the kind of a whole message, for messages of format version 1 in which the name cannot be found.
	Note Kind = "note"
)

// Hint tells a reader what to do with an alias.
const Hint = "`sluice reveal ALIAS` gives the file's name to someone with clearance for the table"

// Pattern matches aliases. They have no digits, because the masking of errors would take those for a value.
var Pattern = regexp.MustCompile(`\b(?:file|note)-[a-p]{16}\b`)

// Is reports whether a text is one alias and nothing else.
func Is(text string) bool {
	return text != "" && Pattern.FindString(text) == text
}

// Stored is the catalog's record of an alias.
type Stored struct {
	Table string `json:"table"`
	// Sealed is the text that the alias stands for, encrypted.
	Sealed []byte `json:"sealed"`
}

// Key names the catalog's record of an alias.
func Key(alias string) catalog.Key {
	return catalog.Key{Kind: "alias", ID: alias}
}
