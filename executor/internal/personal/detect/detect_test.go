package detect

import (
	"math/rand/v2"
	"strings"
	"testing"
)

var samples = map[Kind][]string{
	Email: {
		"ann@example.org",
		"a.o'b+c@mail.example.co.uk",
		"jürgen@müller.example",
		"ann%40example.org",
		"4111111111111111@example.org",
	},
	Phone: {
		"+49 30 901820",
		"+4915112345678",
		"+1 (415) 555-2671",
		"+49 (0)711 1234567",
		"0049 711 1234567",
		"(415) 555-2671",
		"415-555-2671",
		"0711/1234567",
		"0171-1234567",
		"020 7946 0958",
		"06 12 34 56 78",
		"+1 555 123 4567",
	},
	IBAN: {
		"DE89370400440532013000",
		"DE89 3704 0044 0532 0130 00",
		"gb82west12345698765432",
		"NO93 8601 1117 947",
	},
	Card: {
		"4111111111111111",
		"2300 1111 2222 3330",
		"5555-5555-5555-4444",
		"3782 822463 10005",
		"30569309025904",
		"6011111111111117",
		"4111\u00a01111\u00a01111\u00a01111",
	},
	IP: {
		"203.0.113.7",
		"192.168.0.1",
		"10.0.0.5",
		"2001:db8::1",
		"fe80::1",
		"2001:0db8:85a3:0000:0000:8a2e:0370:7334",
	},
	MAC:                  {"00:1A:2B:3C:4D:5E", "aa-bb-cc-dd-ee-01", "001a.2b3c.4d5e"},
	VIN:                  {"1HGCM82633A004352", "WVWZZZ1JZXW000001"},
	USSocialSecurity:     {"078-05-1120"},
	GermanTaxID:          {"86095742719", "47 036 892 816"},
	GermanSocialSecurity: {"65170839J003", "65 170839 J 003"},
	UKInsurance:          {"AB123456C", "AB 12 34 56 C"},
	FrenchNIR:            {"295109912611193", "2 95 10 99 126 111 93", "253072B07300470"},
	SpanishDNI:           {"12345678Z", "12345678-Z", "X1234567L"},
	ItalianFiscalCode:    {"RSSMRA85T10A562S"},
}

func TestScrubReplacesEachKind(t *testing.T) {
	for kind, values := range samples {
		for _, value := range values {
			for _, around := range []string{"%", "see %.", "(%)", `{"a":["x\n%"]}`, "größe 12, %; 13", "件%件"} {
				got, want := For("c").Scrub(
					strings.Replace(around, "%", value, 1),
				), strings.Replace(around, "%", "["+kind.String()+"]", 1)
				if got != want {
					t.Errorf("%s in %s: got %s", value, around, got)
				}
			}
		}
	}
}

func TestTypographyHidesNothing(t *testing.T) {
	fullWidth := func(r rune) rune {
		if r > ' ' && r <= '~' {
			return r - '!' + '\uff01'
		}
		return r
	}
	spellings := []func(string) string{
		strings.NewReplacer(" ", "\u00a0", "-", "\u2011").Replace,
		strings.NewReplacer(" ", "\u202f", "-", "\u2013").Replace,
		strings.NewReplacer(" ", "\u2009", "-", "\u2212").Replace,
		strings.NewReplacer("1", "1\u200b", "@", "\u2060@").Replace,
		strings.NewReplacer("1", "\u0661", "2", "\u0662").Replace,
		func(value string) string { return strings.Map(fullWidth, value) },
	}
	for kind, values := range samples {
		for _, value := range values {
			for _, spell := range spellings {
				got := strings.ReplaceAll(For("c").Scrub("für \u202a"+spell(value)+"\u202c – so"), "\u200b", "")
				if got != "für \u202a["+kind.String()+"]\u202c – so" {
					t.Errorf("%q became %q", spell(value), got)
				}
			}
		}
	}
	for _, value := range ordinary {
		if written := spellings[1](value); For("c").Scrub(written) != written {
			t.Errorf("%q became %q", written, For("c").Scrub(written))
		}
	}
}

func TestScrubLeavesNoDigitWhereValuesAdjoin(t *testing.T) {
	var values []string
	for kind, ofKind := range samples {
		if kind != Email {
			values = append(values, ofKind...)
		}
	}
	values = append(values, "+49 711 1234567", "0711 7654321", "+33 6 12 34 56 78", "4012 8888 8888 1881")
	wantClean := func(column, text string) {
		if got := For(column).Scrub(text); strings.ContainsAny(got, "0123456789") {
			t.Errorf("in the column %s, %q became %q", column, text, got)
		}
	}
	for _, first := range values {
		for _, second := range values {
			for _, between := range []string{" ", " / ", "\u00a0", "\u2014"} {
				wantClean("c", first+between+second)
				wantClean("phone", first+between+second)
			}
		}
		wantClean("c", first+" ann@example.org "+first)
	}
	for _, text := range []string{
		"tel 555 2671 555 2672 555 2673 555 2674",
		"415-555-2671-415-555-2672",
		"4111-1111-1111-1111-5555-5555-5555-4444",
		"4111111111111111.5555555555554444", "4111 1111 1111 1111ann@example.org", "+49 30 901820-ann@example.org",
	} {
		wantClean("c", text)
	}
	for text, want := range map[string]string{
		"+49 30 901820 4111 1111 1111 1111": "[phone] [payment_card]",
		"word\u2014ann@example.org":         "word\u2014[email]",
		"+33 6 12 34 56 78 3 times":         "[phone] 3 times",
	} {
		if got := For("c").Scrub(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestContextDecides(t *testing.T) {
	for _, c := range [][3]string{
		{"bsn", "111222333", "[nl_bsn]"},
		{"n", "111222333", "111222333"},
		{"n", "BSN: 111222333", "BSN: [nl_bsn]"},
		{"customerSSN", "078051120", "[us_ssn]"},
		{"n", "my social security number is 078 05 1120", "my social security number is [us_ssn]"},
		{"Telefonnummer", "07111234567", "[phone]"},
		{"n", `{"phone_number":"555-2671"}`, `{"phone_number":"[phone]"}`},
		{"phone_id", "4155552671", "4155552671"},
		{"last_call", "1700000000000", "1700000000000"},
		{"last_call", "2024-01-02 10:30:00", "2024-01-02 10:30:00"},
		{"card_no", "4222222222222", "[payment_card]"},
		{"client_ip", "1.2.3.4", "[ip_address]"},
		{"app_version", "10.2.0.4", "10.2.0.4"},
		{"n", "+49 30 901820, 555-2671", "[phone], 555-2671"},
		{"n", "2024 4111 1111 1111 1111 12/27", "2024 [payment_card] 12/27"},
		{"n", "4111111111111111.0", "[payment_card].0"},
	} {
		if got := For(c[0]).Scrub(c[1]); got != c[2] {
			t.Errorf("%s in column %s: got %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

var ordinary = []string{
	"1700000000004",
	"1700000000000004",
	"1700000000000000004",
	"20240102103000",
	"2024-01-02T10:30:00+01:00",
	"01/02/2024 10:30",
	"01.02.2024",
	"4006381333931",
	"978-3-16-148410-0",
	"0-306-40615-2",
	"ORD-2024-000123",
	"302-1234567-1234567",
	"0123-456789",
	"123e4567-e89b-12d3-a456-426614174000",
	"123e456f-0171-1234-5678-a26614174000",
	"d41d8cd98f00b204e9800998ecf8427e",
	strings.Repeat("41", 32),
	"1.2.3.4",
	"v10.2.0.4",
	"10.0.19041.1",
	"Chrome/120.0.0.0",
	"1.3.6.1.4.1",
	"127.0.0.1",
	"255.255.255.0",
	"1.234.567.890",
	"0.4111111111111111",
	"4111111111111111.25",
	"+48.775846",
	"-9.182932",
	"12:30:45",
	"24-01-02-10-30-00",
	"43:51:43:a1:b5:fc:8b:b7:0a:3a:a9:b1:0f:66:73:a8",
	"00:00:00:00:00:00",
	"std::vector",
	"face::add",
	"logo@2x.png",
	"react@18.2.0",
	"@ann",
	"3 @ 4.50",
	"100%40",
	"4111 1111 1111 1112",
	"DE89370400440532013001",
	"carefully final deposits detect slyly, 12 of 345 in 2024",
}

func TestOrdinaryValuesPassWithoutAllocation(t *testing.T) {
	d, matches := For("c"), make([]Match, 0, 8)
	for _, value := range ordinary {
		if got := d.Scrub(value); got != value {
			t.Errorf("%s became %s", value, got)
		}
		if n := testing.AllocsPerRun(3, func() { d.Find(matches, value) }); n > 0 {
			t.Errorf("%s takes %v allocations", value, n)
		}
	}
}

func TestMatchesLieInOrderWithinAnyText(t *testing.T) {
	pieces := append(
		strings.Split(
			"0 1 00 12 415 4111 555 a f F X DE89 AB @ %40 . . - - : :: + ( ) / \\ n x ü \xc2 \u00a0 \u2013 \u200b "+
				"\uff11 tel card .org 078-05-1120",
			" ",
		),
		" ",
		" ",
		" ",
	)
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		var text string
		for range random.IntN(16) {
			text += pieces[random.IntN(len(pieces))]
		}
		d, end := Detector{named: Kind(random.IntN(int(kindCount)))}, 0
		for _, m := range d.Find(nil, d.Scrub(text)) {
			if m.found() {
				t.Fatalf("%q is not clean once it is scrubbed", text)
			}
		}
		for _, m := range d.Find(nil, text) {
			if m.Start < end || m.End <= m.Start || m.End > len(text) {
				t.Fatalf("%q has the match %+v after %d", text, m, end)
			}
			if m.found() {
				end = m.End
			}
		}
	}
}

func BenchmarkOrdinaryValues(b *testing.B) {
	d, matches := For("c"), make([]Match, 0, 8)
	for _, value := range []string{
		"partner", ordinary[1], ordinary[4], ordinary[10], ordinary[13], ordinary[len(ordinary)-1],
	} {
		b.Run(value, func(b *testing.B) {
			for b.Loop() {
				d.Find(matches, value)
			}
		})
	}
}

func TestEveryKeywordPassesTheQuickFilter(t *testing.T) {
	for word, kind := range keywords {
		for _, after := range []string{"", "nr", " nummer", " number is", " lautet"} {
			if got := lastKeyword("the " + word + after + ": "); got != kind {
				t.Errorf("%q is a keyword for %d, want %d", word+after, got, kind)
			}
		}
	}
}
