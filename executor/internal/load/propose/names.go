package propose

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/detect"
)

// meaning is what some words in a column's name stand for.
type meaning struct {
	what  string
	class catalog.Class
	// words match whole words of a name, or two together. With * in front, the end of a word will do, as in German compounds.
	words string
	// fits, if set, must hold of the values.
	fits func(Column) bool
}

// meanings are tried in order.
var meanings = []meaning{
	{"an email address", catalog.Identifier, "email mail emailaddress mailadresse emailadresse", isText},
	{
		"a phone number",
		catalog.Identifier,
		"phone telephone tel mobile fax *telefon *telefonnummer handy handynummer rufnummer mobil",
		isLongValue,
	},
	{
		"an account, card or official number",
		catalog.Identifier,
		"iban ssn nino bsn dni nir vin passport taxid steuerid cardnumber creditcard accountnumber " +
			"socialsecurity nationalid licenseplate kennzeichen *kontonummer *kartennummer *ausweisnummer *versicherungsnummer steuernummer",
		isLongValue,
	},
	{"a device's address", catalog.Identifier, "ip ipaddress ipadresse macaddress imei deviceid", isLongValue},
	{"a place of birth", catalog.Quasi, "birthplace placeof geburtsort geburtsland", isText},
	{
		"a person's name",
		catalog.Identifier,
		"firstname lastname surname forename givenname familyname middlename fullname maidenname nickname username login " +
			"vorname nachname familienname geburtsname benutzername kundenname ansprechpartner",
		isText,
	},
	{
		"a birth date",
		catalog.Quasi,
		"dob born birth birthday birthdate birthyear dateofbirth yob geburtsdatum geburtstag geburtsjahr geboren gebdatum gebdat jahrgang",
		nil,
	},
	{"a postal code", catalog.Quasi, "zip zipcode postcode postalcode plz *postleitzahl", nil},
	{"a place", catalog.Quasi, "city town county district municipality ort stadt wohnort gemeinde landkreis", isText},
	{"a postal address", catalog.Identifier, "address addr street *strasse *adresse *anschrift", isText},
	{"a house number", catalog.Identifier, "housenumber houseno hausnummer hausnr", nil},
	{"a coordinate", catalog.Quasi, "lat latitude lon lng long longitude breitengrad laengengrad", isDegrees},
	{"coordinates", catalog.Quasi, "coordinates coords gps geolocation latlon latlng *koordinaten", nil},
	{
		"health data",
		catalog.Sensitive,
		"diagnosis diagnoses disease illness icd medication treatment disability allergy allergies pregnant bloodtype " +
			"*diagnose *krankheit *erkrankung befund *medikament medikation behandlung *behinderung blutgruppe",
		nil,
	},
	{
		"someone's income",
		catalog.Sensitive,
		"salary wage wages income creditscore *gehalt *einkommen lohn *stundenlohn bruttolohn nettolohn schufa",
		nil,
	},
	{
		"a belief, an origin or the like",
		catalog.Sensitive,
		"religion ethnicity ethnic race sexual politicalparty unionmember criminal conviction " +
			"konfession ethnie gewerkschaft vorstrafe vorstrafen",
		nil,
	},
	{"a secret", catalog.Identifier, "password passwd passwort kennwort", nil},
	{
		"a personal trait",
		catalog.Quasi,
		"age sex gender nationality citizenship nativecountry marital occupation profession jobtitle education " +
			"alter geschlecht anrede nationalitaet staatsangehoerigkeit familienstand beruf",
		nil,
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
		if slices.ContainsFunc(
			words,
			func(word string) bool { return word == wanted || compound && strings.HasSuffix(word, end) },
		) {
			return m.fits == nil || m.fits(c)
		}
	}
	return false
}

// personBefore returns the kind of person in a name such as customer_id or Kundennummer, which ends in one of some words.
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
