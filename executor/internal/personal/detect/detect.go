// Package detect recognises personal data in text. It only reports matches; the gate decides whether they are enough to
// deny a write.
package detect

import (
	"strings"
	"unicode/utf8"
)

// Kind is a sort of personal data.
type Kind uint8

// The kinds. The zero value is none.
const (
	Email Kind = iota + 1
	Phone
	IBAN
	Card
	IP
	MAC
	VIN
	USSocialSecurity
	GermanTaxID
	GermanSocialSecurity
	UKInsurance
	FrenchNIR
	SpanishDNI
	ItalianFiscalCode
	DutchBSN
	kindCount

	// version is not personal data. Its keywords mark a value as a version number rather than an IP address.
	version
)

var kindNames = [kindCount]string{
	Email:                "email",
	Phone:                "phone",
	IBAN:                 "iban",
	Card:                 "payment_card",
	IP:                   "ip_address",
	MAC:                  "mac_address",
	VIN:                  "vin",
	USSocialSecurity:     "us_ssn",
	GermanTaxID:          "de_tax_id",
	GermanSocialSecurity: "de_social_security",
	UKInsurance:          "uk_nino",
	FrenchNIR:            "fr_nir",
	SpanishDNI:           "es_dni",
	ItalianFiscalCode:    "it_fiscal_code",
	DutchBSN:             "nl_bsn",
}

func (k Kind) String() string { return kindNames[k] }

// Evidence says how much a single match proves.
type Evidence uint8

// Bare and Grouped matches also occur by chance, so their count must be compared with that of the look-alikes with the
// same evidence.
const (
	Certain Evidence = iota
	Bare             // one unbroken run of characters
	Grouped          // written in groups
	evidenceCount
)

func (e Evidence) String() string { return [...]string{"certain", "bare", "grouped"}[e] }

// Match is a byte range of a text that has, or looks like, a value of some kind.
type Match struct {
	Kind     Kind
	Evidence Evidence
	// LookAlike is set if the text has the kind's shape but fails its check, such as a check digit.
	LookAlike  bool
	Start, End int
}

func (m Match) found() bool { return m.Kind != 0 && !m.LookAlike }

// Detector looks at the values of one column.
type Detector struct {
	named Kind // the kind for which the column's name is a keyword
	// lookingAhead is set while the detector looks for an adjacent value. It stops the search from recursing further.
	lookingAhead bool
}

// For returns the detector for a column, whose name is context for its values.
func For(column string) Detector {
	return Detector{named: lastKeyword(strings.Join(Words(column), " "))}
}

// ExpectsDigits reports whether the column's name suggests a kind for which numbers of any length must be checked.
func (d Detector) ExpectsDigits() bool {
	return d.named == Phone || d.named == Card || d.named == USSocialSecurity || d.named == DutchBSN
}

// shortestMatch is the length of a@b.cd.
const shortestMatch = 6

// Find returns a text's matches and look-alikes in order, in the buffer if they fit. The matches do not overlap.
func (d Detector) Find(buffer []Match, text string) []Match {
	if len(text) < shortestMatch {
		return buffer[:0]
	}
	weight, hasRare := weigh(text)
	switch {
	case hasRare && hasTypography(text):
		return d.findInTypography(buffer, text)
	case weight < minWeight:
		return buffer[:0]
	case !hasRare:
		return d.appendCodes(buffer[:0], text, 0)
	}
	return d.findPlain(buffer, text)
}

// findPlain is Find for a text whose digits, spaces and dashes are ASCII.
func (d Detector) findPlain(buffer []Match, text string) []Match {
	matches := buffer[:0]
	for at := 0; len(text)-at >= shortestMatch; {
		email := nextEmail(text, at)
		if !email.found() {
			return d.appendCodes(matches, text, at)
		}
		matches = d.appendCodes(matches, text[:email.Start], at)
		matches = append(matches, email)
		at = email.End
	}
	return matches
}

// IsUnique reports whether a text is one value of a kind that stands for the same person in any table, such as an
// email address. A number that merely passes a check digit is not.
func (d Detector) IsUnique(text string) bool {
	matches := d.Find(nil, text)
	if len(matches) != 1 {
		return false
	}
	m := matches[0]
	return m.found() && m.Start == 0 && m.End == len(text) && m.Evidence != Bare && m.Kind != IP
}

// minWeight is a quick filter: in a value of any kind the charWeights add up to at least this, and in most words and
// codes they do not.
const minWeight = 4

// rareWeight is added for a byte that calls for more than a search for codes: one that is not ASCII, or that may mark
// an email address. The other weights of a text of less than a gigabyte never add up to it.
const rareWeight = 1 << 32

var charWeights = func() (weights [256]uint64) {
	for _, c := range "0123456789:-" {
		weights[c] = 1
	}
	weights['@'] = rareWeight + minWeight
	weights['%'] = rareWeight + 2
	for c := utf8.RuneSelf; c < len(weights); c++ {
		weights[c] = rareWeight
	}
	return weights
}()

// weigh adds up the charWeights of a text, and reports whether it has a byte with the rareWeight. Most bytes of a table
// meet nothing but this loop, so it keeps both in one sum.
func weigh(text string) (weight uint64, hasRare bool) {
	if mayOverflow := len(text) >= rareWeight/minWeight; mayOverflow {
		return minWeight, true
	}
	w := &charWeights
	var sum uint64
	for ; len(text) >= 8; text = text[8:] {
		sum += w[text[0]] + w[text[1]] + w[text[2]] + w[text[3]] + w[text[4]] + w[text[5]] + w[text[6]] + w[text[7]]
	}
	for _, c := range []byte(text) {
		sum += w[c]
	}
	return sum % rareWeight, sum >= rareWeight
}

// lookahead is more bytes than any value except an email address can take, even in multi-byte characters.
const lookahead = 160

// valueAt returns the value that begins at an offset, without regard to what stands before it.
func (d Detector) valueAt(text string, at int) Match {
	d.lookingAhead = true
	for _, m := range d.Find(nil, text[at:min(len(text), at+lookahead)]) {
		if m.Start == 0 && m.found() {
			m.Start, m.End = at, at+m.End
			return m
		}
	}
	return Match{}
}

// endsAt reports whether a value can end at an offset. It may have the ".0" that a trip through floating point leaves.
// A point or a hyphen before more digits makes it part of a longer number, unless it is valid and another value
// follows.
func (d Detector) endsAt(text string, at int, valid bool) bool {
	next := charAt(text, at)
	switch {
	case is(next, alphanumeric):
		return false
	case next != '.' && next != '-' || !is(charAt(text, at+1), digit):
		return true
	case next == '.' && charAt(text, at+1) == '0' && !is(charAt(text, at+2), alphanumeric):
		return true
	}
	return valid && (d.lookingAhead || d.valueAt(text, at+1).found())
}

// appendCodes finds all kinds but emails. Each begins where a token does: a run of ASCII letters and digits.
func (d Detector) appendCodes(matches []Match, text string, at int) []Match {
	for last := len(text) - shortestMatch; at <= last; {
		switch c := text[at]; {
		case is(c, alphanumeric):
			t := readToken(text, at)
			at = t.end
			if t.beginsUUID(text) {
				at = t.start + uuidLength // skipped, since parts of some UUIDs look like phone numbers
			} else if t.mayBeginCode() && (!continuesNumber(text, t.start) || followsValue(matches, t.start)) {
				matches = d.appendAt(matches, text, t)
			}
		case c == '+' || c == '(':
			matches = addMatch(matches, d.phone(text, at))
			at++
		case c == '\\' && strings.IndexByte("nrt", text[at+1]) >= 0: // as in JSON
			at += 2
		default:
			at++
		}
		if n := len(matches); n > 0 && matches[n-1].found() {
			at = max(at, matches[n-1].End)
		}
	}
	return matches
}

// followsValue reports whether one character lies between the last match and an offset.
func followsValue(matches []Match, at int) bool {
	return len(matches) > 0 && matches[len(matches)-1].found() && matches[len(matches)-1].End == at-1
}

// appendAt adds the first valid match that begins at a token or, if there is none, a look-alike for each kind.
func (d Detector) appendAt(matches []Match, text string, t token) []Match {
	if t.all&hex != 0 && t.length() <= 4 {
		matches = addMatch(matches, d.networkAddress(text, t))
	}
	if is(text[t.start], letter) {
		matches = addMatch(matches, d.iban(text, t))
	}
	matches = d.appendFormatted(matches, text, t)
	// A long token that is not all digits may be a phone number with an extension.
	if is(text[t.start], digit) && (t.all&digit != 0 || t.length() > fewestPhoneDigits) {
		matches = addMatch(matches, d.phone(text, t.start))
	}
	return matches
}

// addMatch appends m unless it is the zero Match. Of the matches that begin at one offset, it keeps the first valid one
// or, if there is none, one look-alike of each kind.
func addMatch(matches []Match, m Match) []Match {
	if m.Kind == 0 {
		return matches
	}
	first := len(matches)
	for ; first > 0 && matches[first-1].Start == m.Start; first-- {
		if earlier := matches[first-1]; earlier.found() || m.LookAlike && earlier.Kind == m.Kind {
			return matches
		}
	}
	if m.found() {
		matches = matches[:first]
	}
	return append(matches, m)
}
