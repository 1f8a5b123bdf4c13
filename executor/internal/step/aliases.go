package step

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/alias"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
)

// OpenAliases returns the book that makes the aliases of the table's files.
func (p *Plan) OpenAliases(ctx context.Context) (*alias.Book, error) {
	book, err := p.Run.openAliases(ctx)
	if err != nil {
		return nil, err
	}
	book.SetIdentity(p.To, p.Previous.Identity)
	return book, nil
}

// openAliases returns the book that makes the run's aliases. A check creates no keys for that, and if it cannot
// unlock the lake's, it does without.
func (r *Run) openAliases(ctx context.Context) (*alias.Book, error) {
	if book := r.Aliases(); book != nil {
		return book, nil
	}
	hasKeys, err := r.Lake.Keys.Exist(ctx)
	if err != nil {
		return nil, err
	}
	var keyring *seal.Keyring
	if hasKeys || r.Mode != Check {
		keyring, err = r.Lake.Keys.Keyring(ctx)
	}
	if err != nil && r.Mode != Check {
		return nil, err
	}
	r.aliases.CompareAndSwap(nil, alias.NewBook(keyring)) // a fork may have been quicker
	return r.Aliases(), nil
}

// Aliases returns the book of the run's aliases, or nil if no step has needed one.
func (r *Run) Aliases() *alias.Book {
	return r.aliases.Load()
}

// StoreAlias has one of the run's aliases stored with its next write to the catalog.
func (r *Run) StoreAlias(name string) error {
	book := r.Aliases()
	if book == nil || r.Mode == Check {
		return nil
	}
	var change catalog.Change
	if err := book.Store(&change, name); err != nil {
		return err
	}
	r.Journal.put(change)
	return nil
}

// AliasFileNames replaces the names of protected files in a message about a table, and has their aliases stored.
func (r *Run) AliasFileNames(table, message string) string {
	book := r.Aliases()
	if book == nil {
		return message
	}
	message = book.Replace(table, message)
	for _, name := range alias.Pattern.FindAllString(message, -1) {
		_ = r.StoreAlias(name) // the name stays hidden, and the run's own report can still reveal it
	}
	return message
}
