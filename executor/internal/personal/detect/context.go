package detect

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// keywords say what kind a value is, when they are the column's name or stand just before it in a text. A keyword of
// two words is listed without the space.
var keywords = func() map[string]Kind {
	all := map[string]Kind{}
	for kind, words := range map[Kind]string{
		Phone: "phone telephone tel mobile cellphone fax call msisdn whatsapp telefon telefax mobil " +
			"mobiltelefon handy ruf festnetz",
		IBAN:                 "iban",
		Card:                 "card creditcard cc pan visa mastercard amex karte karten kreditkarte kreditkarten",
		IP:                   "ip ipv ipaddress ipaddr ipadresse clientip remoteaddr host",
		MAC:                  "mac macaddress macadresse bssid",
		VIN:                  "vin fin chassis fahrgestell",
		USSocialSecurity:     "ssn socialsecurity",
		GermanTaxID:          "taxid steuerid idnr steueridnr steueridentifikations",
		GermanSocialSecurity: "sv rv sozialversicherungs rentenversicherungs",
		UKInsurance:          "nino ni nationalinsurance",
		FrenchNIR:            "nir insee",
		SpanishDNI:           "dni nie nif",
		DutchBSN:             "bsn burgerservice sofi",
		version: "version versions ver v build release firmware revision rev section chapter oid " +
			"kapitel abschnitt",
	} {
		for word := range strings.FieldsSeq(words) {
			all[word] = kind
		}
	}
	return all
}()

// fillers may stand between a keyword and its value.
var fillers = strings.Fields("no num is was me us at on home work private ist lautet unter privat")

// numberSuffixes may follow a keyword, as in Kartennummer.
var numberSuffixes = []string{"number", "nummer", "nr"}

func isFiller(word []byte) bool { return len(word) == 0 || slices.Contains(fillers, string(word)) }

// endings is a quick filter, by the last three letters of a word. It is false if the word can neither end a keyword nor
// be skipped.
var endings = func() (table [26][26][26]bool) {
	for _, word := range slices.Concat(slices.Collect(maps.Keys(keywords)), fillers, numberSuffixes) {
		if end := word[max(len(word)-3, 0):]; len(end) == 3 {
			table[end[0]-'a'][end[1]-'a'][end[2]-'a'] = true
		}
	}
	for first := range table {
		table[first]['n'-'a']['r'-'a'] = true // the only suffix of fewer than three letters
	}
	return table
}()

// mayMatter reports whether lastKeyword has to look a word up, which consists of lower-case letters.
func mayMatter(word []byte) bool {
	n := len(word)
	return n < 3 || endings[word[n-3]-'a'][word[n-2]-'a'][word[n-1]-'a']
}

// lastKeyword returns the kind that the keyword at the end of a text stands for, or 0. It skips up to three fillers.
func lastKeyword(text string) Kind {
	var buffer [64]byte
	for range 4 {
		word, rest := lastWord(text, buffer[32:])
		if len(word) == 0 || !mayMatter(word) {
			return 0
		}
		if kind := keywords[string(word)]; kind != 0 {
			return kind
		}
		for _, suffix := range numberSuffixes {
			word = bytes.TrimSuffix(word, []byte(suffix))
		}
		text = rest
		if isFiller(word) {
			continue
		}
		if kind := keywords[string(word)]; kind != 0 {
			return kind
		}
		before, _ := lastWord(rest, buffer[:32])
		return keywords[string(append(before, word...))]
	}
	return 0
}

// lastWord copies a text's last word to the buffer, in lower case, and also returns the text before it. It returns no
// word if that is more than five bytes from the end, or is followed by a digit, a comma or a placeholder's bracket.
func lastWord(text string, buffer []byte) (word []byte, rest string) {
	const widestGap = 5
	end := len(text)
	for ; end > 0 && !is(text[end-1], letter); end-- {
		if c := text[end-1]; is(c, digit) || c == ']' || c == ',' || len(text)-end == widestGap {
			return buffer[:0], ""
		}
	}
	start := end
	for start > 0 && is(text[start-1], letter) && end-start < len(buffer) {
		start--
	}
	for i := start; i < end; i++ {
		buffer[i-start] = text[i] | 0x20
	}
	return buffer[:end-start], text[:start]
}

// hasKeyword reports whether the column's name, or the text before an offset, has a keyword for the kind.
func (d Detector) hasKeyword(kind Kind, text string, at int) bool {
	return d.named == kind || at > 0 && lastKeyword(text[:at]) == kind
}

var umlauts = strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue", "ß", "ss")

// Words splits a column's name, as in homePhone2 or home_phone, into lower-case words without umlauts.
func Words(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(umlauts.Replace(spaced.String()), func(r rune) bool { return !unicode.IsLetter(r) })
}
