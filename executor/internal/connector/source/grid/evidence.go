package grid

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file decides whether a row names the columns or is data. Taking data for names loses a row and, since names are
// stored unencrypted, discloses it.

var (
	// nameEndings are words that often end a column's name, as in "Last name", and hardly ever a value.
	nameEndings = wordSet("id name names key code number no nr date time type amount count address email phone")
	// usualNames count only as whole names, since some also end values, as in "Kansas City".
	usualNames = wordSet(
		"age birthday category city class color colour comment comments company country county customer day " +
			"department description diagnosis district dob employee first firstname fullname gender group iban item " +
			"job label language last lastname location member message month nationality note notes occupation " +
			"patient person place plan postcode price product region religion result role sex size ssn state status " +
			"street subject surname team text title town user username value year zip " +
			"abteilung adresse alter anrede befund bemerkung beruf datum diagnose firma geschlecht kunde land " +
			"nachname ort plz " +
			"stadt strasse straße telefon vorname wohnort " +
			"nom prénom pays ville apellido ciudad nombre país città cognome nome cidade naam plaats",
	)

	// absentLike matches what people write where a number is missing.
	absentLike = regexp.MustCompile(
		`^(?:` + NullPattern + `|(?i:\(?(?:unknown|missing|absent|pending|none|tb[acd]|unbekannt)\)?))$`,
	)
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// IsUsualName reports whether a text is what columns are often called.
func IsUsualName(text string) bool {
	words := strings.FieldsFunc(
		strings.ToLower(text),
		func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) },
	)
	return len(words) == 1 && usualNames[words[0]] || len(words) > 0 && nameEndings[words[len(words)-1]]
}

// Casing is how a text starts.
type Casing int

// The casings. Digits, signs and the letters of many scripts have none.
const (
	NoCase Casing = iota
	LowerCase
	Capitalized
	UpperCase
)

// CasingOf tells "name" from "Name" and "NAME".
func CasingOf(text string) Casing {
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case unicode.IsLower(first):
		return LowerCase
	case !unicode.IsUpper(first):
		return NoCase
	case strings.ContainsFunc(text, unicode.IsLower):
		return Capitalized
	}
	return UpperCase
}

// candidate is a row that may name the columns, with a sample of the rows below it.
type candidate struct {
	row
	below []row
}

func newCandidate(names row, below []row) candidate {
	isRepeat := func(r row) bool {
		return slices.Equal(r.cells, names.cells) || len(r.cells) < min(len(names.cells), 2)
	}
	return candidate{names, slices.DeleteFunc(slices.Clone(below), isRepeat)}
}

// values returns the cells of a column below the row, except those that mark a missing value.
func (c candidate) values(column int) (values []string) {
	for _, r := range c.below {
		if cell := r.cell(column); cell != "" && !absentLike.MatchString(cell) {
			values = append(values, cell)
		}
	}
	return values
}

// countCells counts the non-empty cells for which holds is true.
func (c candidate) countCells(holds func(column int, cell string) bool) (count int) {
	for i := range c.cells {
		if cell := c.cell(i); cell != "" && holds(i, cell) {
			count++
		}
	}
	return count
}

// hasCell reports whether holds is true for a non-empty cell.
func (c candidate) hasCell(holds func(column int, cell string) bool) bool {
	for i := range c.cells {
		if cell := c.cell(i); cell != "" && holds(i, cell) {
			return true
		}
	}
	return false
}

// recurs reports whether one of the row's cells is also a value further down in its column.
func (c candidate) recurs() bool {
	return c.hasCell(func(column int, cell string) bool {
		return slices.ContainsFunc(c.below, func(r row) bool { return r.cell(column) == cell }) &&
			!absentLike.MatchString(cell)
	})
}

// isProven reports whether there is evidence that the row holds names: the source's known columns, words above numbers,
// common column names, or a style that differs from the rows below.
func (c candidate) isProven(o Options) bool {
	isDeclared := func(_ int, cell string) bool { return o.Declared[strings.ToLower(cell)] }
	if c.hasCell(isDeclared) || o.knowsAll(c.cells) {
		return true
	}
	usual := c.countCells(func(_ int, cell string) bool { return IsUsualName(cell) || o.knows(cell) })
	switch {
	case 2*usual > c.filled():
		return true
	case c.recurs():
		return false
	}
	return c.hasCell(c.standsAboveNumbers) || c.hasOneCasing() && (usual > 0 || c.hasCell(c.standsOut))
}

// standsAboveNumbers reports whether a cell is a word or a year in a column of other numbers, dates or codes.
func (c candidate) standsAboveNumbers(column int, cell string) bool {
	values := c.values(column)
	if yearLike.MatchString(cell) {
		return isMost(values, LooksLikeValue) && !slices.ContainsFunc(values, yearLike.MatchString)
	}
	first, _ := utf8.DecodeRuneInString(cell)
	if !unicode.IsLetter(first) || absentLike.MatchString(cell) || valueLike.MatchString(cell) {
		return false
	}
	return isMost(values, valueLike.MatchString) || !hasDigit(cell) && isAll(values, hasDigit)
}

func (c candidate) hasOneCasing() bool {
	first, _ := c.first()
	casing := CasingOf(first)
	return casing != NoCase && !c.hasCell(func(_ int, cell string) bool { return CasingOf(cell) != casing })
}

// mixesCases reports whether some cells start with a small letter and others with a capital, as a row of names hardly
// does.
func (c candidate) mixesCases() bool {
	return c.hasCell(func(_ int, cell string) bool { return CasingOf(cell) == LowerCase }) &&
		c.hasCell(func(_ int, cell string) bool { return CasingOf(cell) == Capitalized })
}

// standsOut reports whether no value of a column is written like the cell above it.
func (c candidate) standsOut(column int, cell string) bool {
	values := c.values(column)
	if isAll(values, func(value string) bool { return CasingOf(value) != CasingOf(cell) }) {
		return true
	}
	if isVariable(cell) && isAll(values, func(value string) bool { return !isVariable(value) }) {
		return true
	}
	isPhrase := func(text string) bool { return strings.Contains(text, " ") }
	return len(values) > 1 && isAll(values, isPhrase) && !slices.ContainsFunc(c.cells, isPhrase)
}

// isVariable reports whether a text is written as in a program, like "ward_kind" or "x".
func isVariable(text string) bool { return strings.Contains(text, "_") || len(text) == 1 }

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// isAll reports whether there are values, and holds is true for all of them.
func isAll(values []string, holds func(string) bool) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return !holds(value) })
}

func isMost(values []string, holds func(string) bool) bool {
	count := 0
	for _, value := range values {
		if holds(value) {
			count++
		}
	}
	return 2*count > len(values)
}

// knows reports whether a column of this name is declared, or was in an earlier file.
func (o Options) knows(name string) bool {
	key := strings.ToLower(strings.TrimSpace(name))
	return o.Declared[key] || o.Seen[key]
}

// knowsAll reports whether there are names, and none of them is new.
func (o Options) knowsAll(names []string) bool {
	named := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.TrimSpace(name) == "" })
	return isAll(named, o.knows)
}

// ValueAmong returns the position, from 1, of a name that shows the names to be data, or else 0.
// Names reach the catalog in clear, so in a protected file one is enough.
func (o Options) ValueAmong(names []string) int {
	position, values := 0, 0
	for i, name := range names {
		if LooksLikeValue(name) && o.Types[strings.ToLower(name)] == "" {
			position = i + 1
			values++
		}
	}
	if o.Protected || 3*values >= (row{cells: names}).filled() {
		return position
	}
	return 0
}
