package detect

import "strings"

const longestIBAN = 34

// ibanLengths is indexed by the two letters of a country.
var ibanLengths = func() (table [26][26]uint8) {
	for length, countries := range map[uint8]string{
		15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK", 21: "CH HR LI LV",
		22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL", 24: "AD CZ ES MD PK RO SA SE SK TN VG",
		25: "LY PT ST", 26: "IS TR", 27: "BI DJ FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
		29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
	} {
		for country := range strings.FieldsSeq(countries) {
			table[country[0]-'A'][country[1]-'A'] = length
		}
	}
	return table
}()

func (d Detector) iban(text string, t token) Match {
	head := text[t.start:t.end]
	if len(head) < 4 || !is(head[0], letter) || !is(head[1], letter) || !is(head[2], digit) || !is(head[3], digit) ||
		t.some&letter == letter {
		return Match{}
	}
	length := int(ibanLengths[head[0]|0x20-'a'][head[1]|0x20-'a'])
	isHash := t.all&hex != 0 && skip(text, t.start+2, digit) < t.end
	if length == 0 || isHash || len(head) != 4 && len(head) != length {
		return Match{}
	}
	var c code
	at := t.start
	for ; c.length < length; at++ {
		if separator := charAt(text, at); separator == ' ' || separator == '-' {
			at++
		}
		if !is(charAt(text, at), alphanumeric) {
			return Match{}
		}
		c.add(text[at])
	}
	if is(charAt(text, at), alphanumeric) {
		return Match{}
	}
	m := Match{Kind: IBAN, Evidence: Bare, LookAlike: !validIBAN(c), Start: t.start, End: at}
	if at > t.end {
		m.Evidence = Grouped
	}
	if m.found() && (charAt(text, t.end) == ' ' && at > t.end || d.hasKeyword(IBAN, text, t.start)) {
		m.Evidence = Certain
	}
	return m
}

func validIBAN(c code) bool {
	remainder := 0
	for i := range c.length {
		if char := c.chars[(i+4)%c.length]; is(char, digit) {
			remainder = (10*remainder + int(char-'0')) % 97
		} else {
			remainder = (100*remainder + int(char|0x20-'a') + 10) % 97
		}
	}
	return remainder == 1
}
