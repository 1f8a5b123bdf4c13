package executor

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/glob"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
)

// The name of a protected file may be as telling as its rows. So whatever is stored has an alias in its place: a keyed
// digest of the name and of the table that the file is loaded into. The name itself is stored once, encrypted,
// and reveal.go puts it back for those who may read that table.

// The kinds of alias. That of a note stands for a whole message of the first release, in which a name cannot be found.
const (
	fileAlias = "file"
	noteAlias = "note"
)

// An alias has no digits, which the masking of errors would take for a value.
var aliasPattern = regexp.MustCompile(`\b(?:file|note)-[a-p]{16}\b`)

func isAlias(text string) bool { return text != "" && aliasPattern.FindString(text) == text }

func aliasKey(alias string) catalog.Key { return catalog.Key{Kind: "alias", ID: alias} }

// storedAlias is what an alias stands for, encrypted.
type storedAlias struct {
	Table  string `json:"table"`
	Sealed []byte `json:"sealed"`
}

// secret is what an alias stands for.
type secret struct{ table, text string }

// aliasBook makes aliases, and knows those that it has made.
type aliasBook struct {
	// keys is nil in a check that has none, whose aliases are stored nowhere.
	keys      *seal.Keyring
	digestKey []byte
	secrets   map[string]secret
	stored    map[string]bool
	// spellings holds, by table, the alias for each way in which a message may spell one of its files.
	spellings map[string]map[string]string
}

func newAliasBook(keys *seal.Keyring) aliasBook {
	b := aliasBook{
		keys:      keys,
		secrets:   map[string]secret{},
		stored:    map[string]bool{},
		spellings: map[string]map[string]string{},
	}
	if keys == nil {
		b.digestKey = []byte(rand.Text())
	} else {
		b.digestKey = keys.DigestKey("alias")
	}
	return b
}

// digest has 64 bits, as 16 letters.
func (b *aliasBook) digest(table, text string) string {
	mac := hmac.New(sha256.New, b.digestKey)
	mac.Write([]byte(table + "\x00" + text))
	var letters []byte
	for _, octet := range mac.Sum(nil)[:8] {
		letters = append(letters, 'a'+octet>>4, 'a'+octet&15)
	}
	return string(letters)
}

func (b *aliasBook) add(kind, table, text string) string {
	alias := kind + "-" + b.digest(table, text)
	b.secrets[alias] = secret{table, text}
	return alias
}

// store adds an alias to a change, once.
func (b *aliasBook) store(change *catalog.Change, alias string) error {
	s, made := b.secrets[alias]
	if !made || b.stored[alias] {
		return nil
	}
	sealed, err := b.keys.Encrypt([]byte(s.text))
	if err != nil {
		return err
	}
	change.PutJSON(aliasKey(alias), storedAlias{s.table, sealed})
	b.stored[alias] = true
	return nil
}

// openAliases unlocks the lake's keys. A check makes none, and does without them if it must.
func (r *run) openAliases(ctx context.Context) error {
	if r.aliases.secrets != nil {
		return nil
	}
	_, revision, err := catalog.Read[storedKeyring](ctx, r.store, keyringKey)
	if err != nil {
		return err
	}
	var keys *seal.Keyring
	if revision > 0 || !r.checkOnly {
		keys, err = r.keyring(ctx)
	}
	if err != nil && !r.checkOnly {
		return err
	}
	r.aliases = newAliasBook(keys)
	return nil
}

// hideFileNames notes the names that a step's messages must not have: those of the files that were found,
// of one at which the search failed, and the pattern of an ingest, which no definition has made public.
func (r *run) hideFileNames(ctx context.Context, p *plan, files []source.File, failure error) error {
	if err := r.openAliases(ctx); err != nil {
		return err
	}
	spellings := map[string]string{}
	r.aliases.spellings[p.To] = spellings
	hide := func(name string, paths ...string) {
		alias := r.aliases.add(fileAlias, p.To, name)
		for _, path := range append(paths, name) {
			quoted := strconv.Quote(path)
			spellings[path], spellings[quoted[1:len(quoted)-1]] = alias, alias
		}
	}
	for _, f := range files {
		hide(f.Name, f.Path)
	}
	if match, ok := errors.AsType[*glob.MatchError](failure); ok && len(match.Paths) > 0 {
		hide(match.Paths[0], match.Paths...)
	}
	if p.Pipeline == "" {
		hide(p.source.File)
	}
	delete(spellings, "")
	return nil
}

// keepAliases has the aliases that are new to a table's memory stored with the run's next write, which is no later than that memory.
func (r *run) keepAliases(p *plan, files []loadedFile) error {
	had := map[string]bool{}
	for _, f := range p.previous.memory.Files {
		had[f.Name] = true
	}
	for _, f := range files {
		if had[f.Name] || r.checkOnly {
			continue
		}
		if err := r.aliases.store(&r.waiting, f.Name); err != nil {
			return err
		}
	}
	return nil
}

// aliasedError is an error whose message has aliases. It is of the same kind as its cause.
type aliasedError struct {
	message string
	cause   error
}

func (e aliasedError) Error() string { return e.message }

func (e aliasedError) Unwrap() error { return e.cause }

// putAliases replaces the names of protected files in some steps' notes, and in the error of the step that writes a table.
func (r *run) putAliases(reports []StepReport, table string, err error) error {
	for _, report := range reports {
		for i, note := range report.Notes {
			report.Notes[i] = r.withAliases(report.Target, note)
		}
	}
	if err == nil || r.aliases.spellings[table] == nil {
		return err
	}
	return aliasedError{r.withAliases(table, err.Error()), err}
}

func (r *run) withAliases(table, text string) string {
	spellings := r.aliases.spellings[table]
	present := slices.DeleteFunc(
		slices.Collect(maps.Keys(spellings)),
		func(name string) bool { return !strings.Contains(text, name) },
	)
	// The longest go first, since one name may be a part of another.
	slices.SortFunc(present, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, name := range present {
		text = replaceWhole(text, name, spellings[name])
	}
	for _, alias := range aliasPattern.FindAllString(text, -1) {
		if !r.checkOnly {
			_ = r.aliases.store(
				&r.waiting,
				alias,
			) // the name stays hidden, and the run's own report can still reveal it
		}
	}
	return text
}

// replaceWhole replaces a name wherever it is not part of a longer word.
func replaceWhole(text, name, with string) string {
	inWord := func(r rune) bool { return r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	var done strings.Builder
	for {
		before, after, found := strings.Cut(text, name)
		done.WriteString(before)
		if !found {
			return done.String()
		}
		last, _ := utf8.DecodeLastRuneInString(done.String())
		next, _ := utf8.DecodeRuneInString(after)
		if inWord(last) || inWord(next) {
			done.WriteString(name)
		} else {
			done.WriteString(with)
		}
		text = after
	}
}

// aliasKeys returns the nodes that a table needs to name its files.
func (m tableMemory) aliasKeys() (keys []catalog.Key) {
	for _, f := range m.allFiles() {
		if isAlias(f.Name) {
			keys = append(keys, aliasKey(f.Name))
		}
	}
	return keys
}
