package propose

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/detect"
)

// meaning is what some words in a column's name stand for.
type meaning struct {
	what  string
	class catalog.Class
	// words match a whole word of a name, or two adjacent words joined. With * in front, the end of a word is enough,
	// as in German compounds.
	words string
	// fits, if set, is a further condition on the column's values.
	fits func(Column) bool
}

// PersonsName is what a Proposal holds if its column is named like a part of somebody's name.
const PersonsName = "a person's name"

// A table with a column of one of these meanings describes people.
const (
	emailAddress = "an e-mail address"
	personsName  = PersonsName
	birthDate    = "a birth date"
)

// meanings are tried in order.
var meanings = []meaning{
	{
		what:  emailAddress,
		class: catalog.Identifier,
		words: "email mail emailaddress mailadresse emailadresse",
		fits:  isText,
	},
	{
		what:  "a phone number",
		class: catalog.Identifier,
		words: "phone telephone tel mobile fax *telefon *telefonnummer handy handynummer rufnummer mobil",
		fits:  isLongValue,
	},
	{
		what:  "an account, card or official number",
		class: catalog.Identifier,
		words: "iban ssn nino bsn dni nir vin passport taxid steuerid cardnumber creditcard accountnumber " +
			"socialsecurity nationalid licenseplate kennzeichen *kontonummer *kartennummer *ausweisnummer " +
			"*versicherungsnummer steuernummer",
		fits: isLongValue,
	},
	{
		what:  "a device's address",
		class: catalog.Identifier,
		words: "ip ipaddress ipadresse macaddress imei deviceid",
		fits:  isLongValue,
	},
	{
		what:  "a place of birth",
		class: catalog.Quasi,
		words: "birthplace placeof geburtsort geburtsland",
		fits:  isText,
	},
	{
		what:  personsName,
		class: catalog.Identifier,
		words: "firstname lastname surname forename givenname familyname middlename fullname maidenname nickname " +
			"username login " +
			"vorname nachname familienname geburtsname benutzername kundenname ansprechpartner",
		fits: isText,
	},
	{
		what:  birthDate,
		class: catalog.Quasi,
		words: "dob born birth birthday birthdate birthyear dateofbirth yob geburtsdatum geburtstag geburtsjahr " +
			"geboren gebdatum gebdat jahrgang",
	},
	{
		what:  "a postal code",
		class: catalog.Quasi,
		words: "zip zipcode postcode postalcode plz *postleitzahl",
	},
	{
		what:  "a place",
		class: catalog.Quasi,
		words: "city town county district municipality ort stadt wohnort gemeinde landkreis",
		fits:  isText,
	},
	{
		what:  "a postal address",
		class: catalog.Identifier,
		words: "address addr street *strasse *adresse *anschrift",
		fits:  isText,
	},
	{
		what:  "a house number",
		class: catalog.Identifier,
		words: "housenumber houseno hausnummer hausnr",
	},
	{
		what:  "a coordinate",
		class: catalog.Quasi,
		words: "lat latitude lon lng long longitude breitengrad laengengrad",
		fits:  isDegrees,
	},
	{
		what:  "coordinates",
		class: catalog.Quasi,
		words: "coordinates coords gps geolocation latlon latlng *koordinaten",
	},
	{
		what:  "health data",
		class: catalog.Sensitive,
		words: "diagnosis diagnoses disease illness icd medication treatment disability allergy allergies " +
			"pregnant bloodtype " +
			"*diagnose *krankheit *erkrankung befund *medikament medikation behandlung *behinderung blutgruppe",
	},
	{
		what:  "someone's income",
		class: catalog.Sensitive,
		words: "salary wage wages income creditscore *gehalt *einkommen lohn *stundenlohn bruttolohn nettolohn schufa",
	},
	{
		what:  "a belief, an origin or the like",
		class: catalog.Sensitive,
		words: "religion ethnicity ethnic race sexual politicalparty unionmember criminal conviction " +
			"konfession ethnie gewerkschaft vorstrafe vorstrafen",
	},
	{
		what:  "a secret",
		class: catalog.Identifier,
		words: "password passwd passwort kennwort",
	},
	{
		what:  "a personal trait",
		class: catalog.Quasi,
		words: "age sex gender nationality citizenship nativecountry marital occupation profession " +
			"jobtitle education " +
			"alter geschlecht anrede nationalitaet staatsangehoerigkeit familienstand beruf",
	},
}

// people maps the words for a kind of person to the subject that is proposed.
var people = map[string]string{
	"customer":    "customer",
	"cust":        "customer",
	"client":      "customer",
	"buyer":       "customer",
	"kunde":       "customer",
	"kunden":      "customer",
	"employee":    "employee",
	"emp":         "employee",
	"staff":       "employee",
	"mitarbeiter": "employee",
	"personal":    "employee",
	"user":        "user",
	"nutzer":      "user",
	"benutzer":    "user",
	"patient":     "patient",
	"patienten":   "patient",
	"member":      "member",
	"mitglied":    "member",
	"mitglieds":   "member",
	"student":     "student",
	"matrikel":    "student",
	"schueler":    "student",
	"person":      "person",
	"people":      "person",
	"personen":    "person",
	"contact":     "person",
	"kontakt":     "person",
	"passenger":   "person",
	"guest":       "person",
}

func (m meaning) matches(c Column) bool {
	words := detect.Words(c.Name)
	for i := range len(words) - 1 {
		words = append(words, words[i]+words[i+1])
	}
	for wanted := range strings.FieldsSeq(m.words) {
		end, compound := strings.CutPrefix(wanted, "*")
		isWanted := func(word string) bool { return word == wanted || compound && strings.HasSuffix(word, end) }
		if slices.ContainsFunc(words, isWanted) {
			return m.fits == nil || m.fits(c)
		}
	}
	return false
}

// personBefore returns the kind of person in a name such as customer_id or Kundennummer, which consists of a word for a
// person and one of the endings.
func personBefore(name string, endings ...string) string {
	words := detect.Words(name)
	for i := range words {
		for _, ending := range endings {
			if kind, ok := strings.CutSuffix(strings.Join(words[i:], ""), ending); ok && people[kind] != "" {
				return people[kind]
			}
		}
	}
	return ""
}

// personIn returns the kind of person that a file is named after.
func personIn(name string) string {
	for _, word := range detect.Words(name) {
		if kind := people[strings.TrimSuffix(word, "s")]; kind != "" {
			return kind
		}
	}
	return ""
}

func isCalled(c Column, names ...string) bool {
	return slices.Contains(names, strings.Join(detect.Words(c.Name), ""))
}

// Person returns the kind of person that a word in the singular stands for, such as customer for client, or "".
func Person(word string) string { return people[word] }

// KeyStem returns what a column is the key of, going by its name: order for OrderID or order_no, and "" for id.
func KeyStem(column string) (stem string, isKey bool) {
	joined := strings.Join(detect.Words(column), "")
	for _, ending := range slices.Backward(keyEndings) { // uuid before id
		if stem, ok := strings.CutSuffix(joined, ending); ok {
			return stem, true
		}
	}
	return "", false
}

// DescribesPeople reports whether the names of some columns suggest that each row describes a person.
func DescribesPeople(columns []catalog.Column) bool {
	return slices.ContainsFunc(meanings, func(m meaning) bool {
		hasMeaning := func(c catalog.Column) bool { return m.matches(Column{Column: c}) }
		isTelling := m.what == emailAddress || m.what == personsName || m.what == birthDate
		return isTelling && slices.ContainsFunc(columns, hasMeaning)
	})
}
