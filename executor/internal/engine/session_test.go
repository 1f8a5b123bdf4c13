package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

func sourceFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestASessionIsConfined(t *testing.T) {
	allowed, other := sourceFile(t, "a.csv", "x\n1\n"), sourceFile(t, "b.csv", "x\n2\n")
	s := newSession(t, Options{Files: []string{allowed}})
	wantRows(t, s, "FROM read_csv("+sqltext.String(allowed)+")", "[[1]]")
	wantError(t, s.Exec(t.Context(), "FROM read_csv("+sqltext.String(other)+")"), fault.Data, "Permission")
	wantError(t, s.Exec(t.Context(), "SET enable_external_access = true"), fault.Data, "locked")
	wantRows(
		t,
		s,
		"SELECT current_setting('TimeZone'), current_setting('autoload_known_extensions'), "+
			"current_setting('autoinstall_known_extensions')",
		`[["UTC",false,false]]`,
	)
}

func TestInts(t *testing.T) {
	s := newSession(t, Options{})
	got, err := s.Ints(t.Context(), "SELECT count(*), sum(range), max(NULL::INT) FROM range(4)")
	if err != nil || !slices.Equal(got, []int64{4, 6, 0}) {
		t.Errorf("got %v, %v", got, err)
	}
	_, err = s.Ints(t.Context(), "FROM range(2)")
	wantError(t, err, fault.Failed, "exactly one row")
}

func TestDuplicateFilterHasEveryRepeatedRowAndFewOthers(t *testing.T) {
	s := newSession(t, Options{})
	must(t, s.Exec(t.Context(), "CREATE TABLE t AS FROM range(400000) t(n) UNION ALL FROM range(1000)"))
	for value, repeated := range map[string]int64{"n": 2000, "n // 2": 401000} {
		duplicates, err := s.DuplicateFilter(t.Context(), "t", "hash("+value+")", 401000)
		must(t, err)
		got, err := s.Ints(t.Context(), "SELECT count(*) FILTER (n < 1000), count(*) FROM t WHERE "+duplicates)
		must(t, err)
		if got[0] != 2000 || got[1] < repeated || got[1] > repeated+14000 {
			t.Errorf("by %s, %d rows repeat, and it finds %v", value, repeated, got)
		}
	}
}

func TestDuplicateFilterKeepsToTheMemoryLimit(t *testing.T) {
	if s := newSession(t, Options{MemoryLimit: 256 << 20}); !s.CanFilterDuplicates(1<<20) ||
		s.CanFilterDuplicates(2<<20) {
		t.Error("256 MiB should have room for a million rows, and not for two")
	}
}

func TestOnlyAnUnprotectedSessionSpills(t *testing.T) {
	const big = "CREATE TABLE big AS SELECT hash(i) FROM range(10000000) t(i)"
	o := Options{TempDir: t.TempDir(), MemoryLimit: 40 << 20}
	open := newSession(t, o)
	must(t, open.Exec(t.Context(), big))
	must(t, open.Close())
	o.Protected = true
	wantError(
		t,
		newSession(t, o).Exec(t.Context(), big),
		fault.Limit,
		"needs more memory than its limit of 42 MB",
		"may not spill",
	)
	if left, err := os.ReadDir(o.TempDir); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestProtectedErrorsQuoteNoValue(t *testing.T) {
	input, _ := writeTable(t, sealedStore(t), "SELECT 'ann@secret' AS email, 4711 AS salary", tables.Options{})
	s := newSession(t, Options{Inputs: []Input{input}, Protected: true})
	for expr, advice := range map[string]string{
		"email::INT":            "try_cast",
		"salary * 2147483647":   "wider type",
		"strptime(email, '%Y')": "try()",
		"error(email)":          "error()",
		"error('CSV Error on Line: ' || salary || chr(10))": "error()",
	} {
		sql := "SELECT " + expr + " AS x FROM raw.t"
		draft, _ := beginFor(t, s, input.Store, sql, tables.Options{})
		_, writeErr := s.Write(t.Context(), sql, draft)
		_, intsErr := s.Ints(t.Context(), sql)
		for _, err := range []error{
			writeErr,
			intsErr,
			s.Exec(t.Context(), sql),
			s.Query(t.Context(), sql, ignoreHeader, func([]any) error { return nil }),
		} {
			wantError(t, err, fault.Data, advice)
			if text := fmt.Sprintf("%v %#v", err, err); strings.Contains(text, "secret") ||
				strings.Contains(err.Error(), "4711") {
				t.Errorf("%s leaks: %v", expr, err)
			}
		}
	}
}

func TestSourceErrorsAreInvalidInput(t *testing.T) {
	const csv = "read_csv(%s, header = true, auto_detect = false, columns = {'id': 'INT', 'age': 'INT'})"
	for _, c := range []struct{ name, content, read, want string }{
		{"type.csv", "id,age\n1,2\n3,hidden\n", csv, `line 3 of %s, column "age",`},
		{"ragged.csv", "id,age\n1,2,hidden\n", csv, "line 2 of %s is malformed"},
		{"forged.csv", "id,age\n1,\"\nError when converting column \"\"hidden\"\". " +
			"Could not convert\"\n", csv, "line 2 of %s"},
		{"syntax.jsonl", "{\"a\": 1}\n{hidden\n", "read_ndjson(%s)", "%s cannot be read"},
		{"type.jsonl", `{"a": "hidden"}`, "read_ndjson(%s, columns = {a: 'INT'})", "%s cannot be read"},
		{"text.parquet", "hidden hidden hidden", "read_parquet(%s)", "%s cannot be read"},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := sourceFile(t, c.name, c.content)
			sql := "CREATE TABLE t AS FROM " + fmt.Sprintf(c.read, sqltext.String(path))
			wantError(t, newSession(t, Options{Files: []string{path}}).Exec(t.Context(), sql), fault.Invalid, c.name)
			err := newSession(t, Options{Files: []string{path}, Protected: true}).Exec(t.Context(), sql)
			wantError(t, err, fault.Invalid, fmt.Sprintf(c.want, path))
			if strings.Contains(err.Error(), "hidden") {
				t.Errorf("leaks: %v", err)
			}
		})
	}
}

func TestProgressIsReportedUntilCancelled(t *testing.T) {
	defer func(original time.Duration) { progressInterval = original }(progressInterval)
	progressInterval = time.Millisecond
	const endless = "SELECT sum(hash(i)) AS total FROM range(1000000000000) t(i)"
	for name, run := range map[string]func(context.Context, *Session) error{
		"exec":  func(ctx context.Context, s *Session) error { return s.Exec(ctx, endless) },
		"query": func(ctx context.Context, s *Session) error { return s.Query(ctx, endless, ignoreHeader, nil) },
		"write": func(ctx context.Context, s *Session) error {
			draft, _ := beginFor(t, s, openStore(t), endless, tables.Options{})
			_, err := s.Write(ctx, endless, draft)
			return err
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		s := newSession(t, Options{Progress: func(fraction float64) {
			if fraction > 0 {
				cancel()
			}
		}})
		if err := run(ctx, s); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
		cancel()
	}
}

func TestPseudonym(t *testing.T) {
	keys := map[string][]byte{"shop's": []byte("one"), "other": []byte("two")}
	reference := func(domain, text string) string {
		mac := hmac.New(sha256.New, keys[domain])
		mac.Write([]byte(text))
		return fmt.Sprintf(`"%x"`, mac.Sum(nil))
	}
	s := newSession(t, Options{PseudonymKeys: keys, Protected: true})
	wantRows(
		t,
		s,
		"SELECT "+Pseudonym("v", "shop's")+" FROM (VALUES (NULL), ('a rather long text'), (''), (NULL)) t(v)",
		"[[null],["+reference("shop's", "a rather long text")+"],["+reference("shop's", "")+"],[null]]",
	)
	wantRows(
		t,
		s,
		"SELECT "+Pseudonym("40 + 2", "other")+", "+Pseudonym("NULL", "other"),
		"[["+reference("other", "42")+",null]]",
	)
	wantRows(
		t,
		s,
		"SELECT count(p), count(DISTINCT p) FROM (SELECT "+Pseudonym(
			"nullif(i % 5000, 0)",
			"other",
		)+" p FROM range(10000) t(i))",
		"[[9998,4999]]",
	)
	a, b := reference("other", "a"), reference("other", "b")
	wantRows(
		t,
		s,
		"SELECT list("+Pseudonym("v", "other")+") FROM (VALUES ('a'), ('a'), (NULL), ('a'), ('b'), ('b')) t(v)",
		"[[["+strings.Join([]string{a, a, "null", a, b, b}, ",")+"]]]",
	)
	wantError(t, s.Exec(t.Context(), "SELECT "+Pseudonym("1", "unknown")), fault.Failed, "no key")
}
