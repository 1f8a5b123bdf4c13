package source

import (
	"strings"
	"testing"
)

func jsonFile(t *testing.T, records string) []File { return folder{"t.jsonl": records}.find(t) }

func TestKeysThatCollide(t *testing.T) {
	wantLoad(
		t,
		jsonFile(t, `{"sku":1}`+"\n"+`{"SKU":2}`),
		Options{},
		outcome{refusal: `line 2: the keys "sku" and "SKU"`},
	)
	wantLoad(t, jsonFile(t, `{"Canary":1} {"canary":2}`), protected, outcome{refusal: "only by case"})
	for records, want := range map[string]outcome{
		`{"a":[{"w":1,"W":2}]}`: {schema: "a VARCHAR[]", rows: `[["{\"w\":1,\"W\":2}"]]`, note: "only by case"},
		`{"a.b":1,"a":{"b":2}}`: {
			schema: "a.b BIGINT, a VARCHAR", rows: `[1,"{\"b\":2}"]`, note: "two paths alike",
		},
		`{"o":{"a":[{"b":2}],"a.b":1}}`: {
			schema: `o STRUCT(a VARCHAR, "a.b" BIGINT)`,
			rows:   `[{"a":"[{\"b\":2}]","a.b":1}]`,
			note:   "two paths alike",
		},
		`{"a.c":1,"a":{"b":2}}`: {schema: "a.c BIGINT, a STRUCT(b BIGINT)", rows: `[1,{"b":2}]`, note: noNote},
		`{"a":1} {"a ":2}`: {
			schema: "a BIGINT, a  BIGINT", rows: "[1,null] [null,2]", note: `"a " is a column of its own`,
		},
		`{"a":{"w":1," w":2}}`: {
			schema: `a STRUCT(w BIGINT, " w" BIGINT)`, rows: `[{"w":1," w":2}]`, note: `the field " w"`,
		},
	} {
		wantLoad(t, jsonFile(t, records), Options{}, want)
	}
	wantLoad(t, jsonFile(t, `{"a":{"w":1,"W":2}}`), remembered("STRUCT(w BIGINT)"), outcome{refusal: "only by case"})
}

func TestProtectedKeysBecomeNamesOnlyIfTheyAreFixed(t *testing.T) {
	const refused = "`fixed_keys`"
	for records, want := range map[string]string{
		`{"a":{"Zqx Canary":1}} {"a":{"Bo Berg":1}}`:                         "a VARCHAR",
		`{"a":{"Zqx Canary":1}} {"a":{"Zqx Canary":1}} {"a":{"bo":1}}`:       "a VARCHAR",
		`{"a":{"Zqx Canary":1}} {"a":{}} {"a":null}`:                         "a VARCHAR",
		`{"a":{"zqx":1}} {"a":{"bo":1}}`:                                     "a VARCHAR",
		`{"a":{"n":1,"Zqx Canary":1}} {"a":{"n":1}}`:                         "a VARCHAR",
		`{"a":{"n":1,"mrn4711":1}} {"a":{"n":1}}`:                            "a VARCHAR",
		`{"a":{"n":1,"zqx":1}} {"a":{"n":1,"bo":1}} {"a":{"n":1,"cy":1}}`:    "a VARCHAR",
		`{"a":[{"Zqx Canary":1},{"Bo Berg":1}]}`:                             "a VARCHAR[]",
		`{"a":{"n":1,"o":{"Zqx Canary":1}}} {"a":{"n":2,"o":{"Bo Berg":1}}}`: "a STRUCT(n BIGINT, o VARCHAR)",
		`{"a":{"street":"x","flat":2}} {"a":{"street":"y"}}`:                 "a STRUCT(street VARCHAR, flat BIGINT)",
		`{"Place":{"Road":"x","Flat":2}}`:                                    "Place STRUCT(Road VARCHAR, Flat BIGINT)",
		`{"id":1,"nick":"x"} {"id":2} {"id":3,"fax":"y"}`:                    "id BIGINT, nick VARCHAR, fax VARCHAR",
		`{"Given Name":"x","Home Town":"y"}`:                                 "Given Name VARCHAR, Home Town VARCHAR",
		`{"Zqx Canary":"flu"} {"Bo Berg":"gout"}`:                            refused,
		`{"id":1,"Zqx Canary":"flu"} {"id":2,"Bo Berg":"gout"}`:              refused,
		`{"Zqx Canary":"flu","Bo Berg":"gout"}`:                              refused,
		`{"zqx":{"age":30},"bo":{"age":40}}`:                                 refused,
	} {
		reading, err := inspect(t, jsonFile(t, records), protected)
		got := schemaOf(reading)
		if err != nil && strings.Contains(err.Error(), refused) && !strings.Contains(err.Error(), canary) {
			got = refused
		}
		if got != want {
			t.Errorf("%s gives %s (%v), want %s", records, got, err, want)
		}
	}

	sparse := jsonFile(t, `{"a":{"x":1}} {"a":{"y":2}}`)
	asStructs := outcome{
		schema: "a STRUCT(x BIGINT, y BIGINT)",
		rows:   `[{"x":1,"y":null}] [{"x":null,"y":2}]`,
		note:   noNote,
	}
	wantLoad(t, sparse, protected, outcome{schema: "a VARCHAR", rows: `["{\"x\":1}"] ["{\"y\":2}"]`, note: refused})
	vouched := protected
	vouched.FixedKeys = true
	first := wantLoad(t, sparse, vouched, asStructs)
	wantLoad(t, sparse, after(first, protected), asStructs)
	wantLoad(t, jsonFile(t, `{"a":{"Zqx Canary":1}}`), after(first, protected), outcome{refusal: refused})
}
