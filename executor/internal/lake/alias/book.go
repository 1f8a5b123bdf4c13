package alias

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
)

// Book makes aliases, and remembers the ones that it has made. It is safe for concurrent use.
type Book struct {
	keys      *seal.Keyring
	digestKey []byte

	lock    sync.Mutex
	secrets map[string]secret
	stored  map[string]bool
	// spellings maps each table to the ways in which a message may spell its files, and those to their aliases.
	spellings map[string]map[string]string
	// identities maps each renamed table to the name under which its aliases are made.
	identities map[string]string
}

// secret is the text behind an alias, with the table whose readers may see it.
type secret struct{ table, text string }

// NewBook returns an empty book. Without keys it makes throw-away aliases, which must not be stored.
func NewBook(keys *seal.Keyring) *Book {
	b := &Book{
		keys:       keys,
		digestKey:  []byte(rand.Text()),
		secrets:    map[string]secret{},
		stored:     map[string]bool{},
		spellings:  map[string]map[string]string{},
		identities: map[string]string{},
	}
	if keys != nil {
		b.digestKey = keys.DigestKey("alias")
	}
	return b
}

// SetIdentity has a table's aliases made as if it had another name, so that they outlast a rename.
func (b *Book) SetIdentity(table, identity string) {
	b.lock.Lock()
	defer b.lock.Unlock()
	b.identities[table] = identity
}

// Digest returns 64 bits of a keyed digest, as 16 letters.
func (b *Book) Digest(table, text string) string {
	b.lock.Lock()
	defer b.lock.Unlock()
	mac := hmac.New(sha256.New, b.digestKey)
	mac.Write([]byte(cmp.Or(b.identities[table], table) + "\x00" + text))
	var letters []byte
	for _, octet := range mac.Sum(nil)[:8] {
		letters = append(letters, 'a'+octet>>4, 'a'+octet&15)
	}
	return string(letters)
}

// Add returns the alias for a text that belongs to a table.
func (b *Book) Add(kind Kind, table, text string) string {
	alias := string(kind) + "-" + b.Digest(table, text)
	b.lock.Lock()
	defer b.lock.Unlock()
	b.secrets[alias] = secret{table: table, text: text}
	return alias
}

// Lookup returns the table and the text behind an alias that this book has made.
func (b *Book) Lookup(alias string) (table, text string, found bool) {
	b.lock.Lock()
	defer b.lock.Unlock()
	s, found := b.secrets[alias]
	return s.table, s.text, found
}

// Store adds the record of an alias to a change, unless the book has not made it or has stored it before.
func (b *Book) Store(change *catalog.Change, alias string) error {
	b.lock.Lock()
	defer b.lock.Unlock()
	s, made := b.secrets[alias]
	if !made || b.stored[alias] {
		return nil
	}
	sealed, err := b.keys.Encrypt([]byte(s.text))
	if err != nil {
		return err
	}
	change.PutJSON(Key(alias), Stored{Table: s.table, Sealed: sealed})
	b.stored[alias] = true
	return nil
}

// Hide marks a file's name, and its other paths, as texts that Replace takes out of messages about a table.
func (b *Book) Hide(table, name string, paths ...string) {
	alias := b.Add(File, table, name)
	b.lock.Lock()
	defer b.lock.Unlock()
	if b.spellings[table] == nil {
		b.spellings[table] = map[string]string{}
	}
	for _, path := range append(slices.Clip(paths), name) {
		if path == "" {
			continue
		}
		quoted := strconv.Quote(path)
		escaped := quoted[1 : len(quoted)-1]
		b.spellings[table][path] = alias
		b.spellings[table][escaped] = alias
	}
}

// ResetHidden forgets which names were hidden for a table.
func (b *Book) ResetHidden(table string) {
	b.lock.Lock()
	defer b.lock.Unlock()
	delete(b.spellings, table)
}

// Replace puts aliases in the place of the hidden names in a message about a table.
func (b *Book) Replace(table, message string) string {
	b.lock.Lock()
	defer b.lock.Unlock()
	spellings := b.spellings[table]
	var present []string
	for name := range spellings {
		if strings.Contains(message, name) {
			present = append(present, name)
		}
	}
	// The longest names go first, since one name may be a part of another.
	slices.SortFunc(present, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, name := range present {
		message = replaceWord(message, name, spellings[name])
	}
	return message
}

// replaceWord replaces a name wherever it is not part of a longer word.
func replaceWord(text, name, with string) string {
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
