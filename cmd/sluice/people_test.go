package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/contract"
)

func TestAListOfPeopleIsReadAsPeopleSaveIt(t *testing.T) {
	for _, c := range []struct{ content, column, want string }{
		{"secret1\nsecret2", "", `["secret1" "secret2"] [1 2]`},
		{"\xef\xbb\xbfEmail\r\n\r\n secret1\u00a0\r\n  \r\nsecret2\r\n", "", `["secret1" "secret2"] [3 5]`},
		{"customer\rsecret1;\r;\r", "", `["secret1"] [2]`},
		{"\xff\xfe4\x002\x00\r\x00\n\x00", "", `["42"] [1]`},
		{"\"secret, a\"\n007\n", "", `["secret, a" "007"] [1 2]`},
		{"Name;E-Mail\n\"b;c\";secret1\nd,e;secret2\n", "e-mail", `["secret1" "secret2"] [2 3]`},
		{"id\tnote\nsecret1\t\n", "id", `["secret1"] [2]`},
		{"secret1\nsecret2,secret3\n", "", "line 2 of the list has several cells"},
		{"a,b\nsecret1,\n", "b", "line 2 of the list has no b"},
		{"a,b\nsecret1,secret2,secret3\n", "b", "line 2 of the list has more cells"},
		{"Requests\na,b\nsecret1,secret2\n", "b", "line 1 of the list must be a header"},
		{"secret\xfc\n", "", "not text in UTF-8"},
		{"secret\"1\n", "", "line 1"},
		{"email\n\n", "", "names nobody"},
	} {
		path := filepath.Join(t.TempDir(), "people.csv")
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		list, err := new(app).readPeople(path, c.column, contract.Subject{Kind: "customer", By: "email"})
		got := fmt.Sprintf("%q %v", list.values, list.lines)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || err != nil && strings.Contains(got, "secret") {
			t.Errorf("%q gives %s, and not %s", c.content, got, c.want)
		}
	}
}
