package grid

import (
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/fault"
)

var seeds = []string{
	"a,b\n1,\"x,\"\"\ny\"\n\n2,\n",
	"Title;\r\n;\r\n;g;\r\nid;q1;q2\r\n1;2,5;3\r\nSumme;2,5;3\r\n____\r\n\"© us\"",
	"sep=|\na|b\r1| \"x\" \r",
	"\xff\xfea\x00\t\x00b\x00\n\x00",
	"a,a,\n\xe4,2,\na,a,\n",
	"By:,Kim\n\nx,y,z\n,kg,\nv,1,2\n(1 row)",
	"\x1f\x8b\x08",
	"a\n\n1\n\n",
	"\"",
}

func allRows(p parser) (rows [][]string, err error) {
	for {
		r, err := p.next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		rows = append(rows, r.clone().cells)
	}
}

// The parser agrees with encoding/csv where both apply, and with itself wherever its buffer ends.
func FuzzParser(f *testing.F) {
	for i, seed := range seeds {
		f.Add(seed, uint(3*i))
	}
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		got, err := allRows(parser{text: text, separator: ','})
		cut %= uint(len(text) + 1)
		again, errAgain := allRows(parser{text: text[:cut], source: strings.NewReader(text[cut:]), separator: ','})
		if !reflect.DeepEqual(got, again) || !errors.Is(err, errAgain) {
			t.Fatalf("got %q, %v whole, and %q, %v in two parts", got, err, again, errAgain)
		}
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord = -1
		want, refusal := reader.ReadAll()
		if refusal != nil || strings.Contains(text, "\r") {
			return
		}
		blank := func(cells []string) bool { return len(cells) == 1 && cells[0] == "" }
		got, want = slices.DeleteFunc(got, blank), slices.DeleteFunc(want, blank)
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	})
}

// Any file is refused as bad input, or has distinct names and rows that can all be read.
func FuzzTable(f *testing.F) {
	for i, seed := range seeds {
		f.Add(seed, byte(0))
		f.Add(seed, byte(29*i))
	}
	path := filepath.Join(f.TempDir(), "t.csv")
	f.Fuzz(func(t *testing.T, content string, bits byte) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		o, choices := Options{Thorough: true, Protected: bits&64 != 0}, []*int{nil, new(0), new(1), new(2)}
		o.Skip, o.HeaderRows, o.Footer = choices[bits&3], choices[bits>>2&3], choices[bits>>4&3]
		table, err := CSV(t.Context(), File{path, "t.csv"}, o)
		if err != nil {
			if fault.KindOf(err) != fault.Invalid {
				t.Fatalf("not refused as bad input: %v", err)
			}
			return
		}
		seen := map[string]bool{"": true}
		for _, name := range table.Names {
			if seen[strings.ToLower(name)] {
				t.Fatalf("the names are %q", table.Names)
			}
			seen[strings.ToLower(name)] = true
		}
		rows, err := table.Rows(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer rows.Close()
		for err == nil {
			_, _, err = rows.Next()
		}
		if !errors.Is(err, io.EOF) {
			t.Fatalf("the survey passed, and reading failed: %v", err)
		}
	})
}
