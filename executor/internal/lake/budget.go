package lake

import (
	"context"
	"math/big"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/private"
	"github.com/sluice-data/sluice/internal/contract"
)

// The privacy budget is a ledger for each kind of subject. An entry is never removed, whatever becomes of its table.

const (
	kindLedger   = "privacy_ledger"
	kindSpending = "privacy_spending"
)

func ledgerKey(subject string) catalog.Key { return catalog.Key{Kind: kindLedger, ID: subject} }

func spendingKey(subject, draw string) catalog.Key {
	return catalog.Key{Kind: kindSpending, ID: subject + " " + draw}
}

// ledgerHead changes with every new entry, so that two writers cannot both spend the same remainder.
type ledgerHead struct {
	Entries int `json:"entries"`
}

// Ledger is what private reports have spent of one kind of subject's budget.
type Ledger struct {
	Subject string
	// Entries are in the order of their time.
	Entries []contract.Spending

	head     ledgerHead
	revision int64
}

// Ledger returns the whole ledger of a kind of subject.
func (l *Lake) Ledger(ctx context.Context, subject string) (ledger Ledger, err error) {
	ledger.Subject = subject
	// The head is read first. An entry that arrives in between then fails a commit on the old revision.
	ledger.head, ledger.revision, err = catalog.Read[ledgerHead](ctx, l.Catalog, ledgerKey(subject))
	if err != nil {
		return ledger, err
	}
	entries := catalog.Range{Kind: kindSpending, Prefix: spendingKey(subject, "").ID}
	ledger.Entries, err = catalog.ReadAll[contract.Spending](ctx, l.Catalog, entries)
	// The name of one kind can be the start of another's.
	ledger.Entries = slices.DeleteFunc(ledger.Entries, func(s contract.Spending) bool { return s.Subject != subject })
	return ledger, err
}

// LedgerSubjects lists the kinds of subject of whose budgets anything has been spent.
func (l *Lake) LedgerSubjects(ctx context.Context) ([]string, error) {
	nodes, err := l.Catalog.List(ctx, catalog.Range{Kind: kindLedger, KeysOnly: true})
	var subjects []string
	for _, n := range nodes {
		subjects = append(subjects, n.ID)
	}
	return subjects, err
}

// MissingEntries returns how many fewer entries the ledger has than were made.
func (ledger Ledger) MissingEntries() int { return max(ledger.head.Entries-len(ledger.Entries), 0) }

// Within returns the entries that count today for a budget with a period. With a period of 0, all do.
func (ledger Ledger) Within(period time.Duration) []contract.Spending {
	isOver := func(s contract.Spending) bool { return period > 0 && time.Since(s.Time) >= period }
	return slices.DeleteFunc(slices.Clone(ledger.Entries), isOver)
}

// add has a change add an entry, on the condition that nobody has added one since the ledger was read.
func (ledger Ledger) add(change *catalog.Change, entry contract.Spending) {
	change.Expect(ledgerKey(ledger.Subject), ledger.revision)
	change.PutJSON(ledgerKey(ledger.Subject), ledgerHead{Entries: ledger.head.Entries + 1})
	change.PutJSON(spendingKey(ledger.Subject, entry.Draw), entry)
}

// SumSpending adds up entries as decimals, so that three times 0.1 fits a budget of 0.3.
func SumSpending(entries []contract.Spending) (epsilon, delta float64) {
	var exactEpsilon, exactDelta big.Rat
	for _, entry := range entries {
		exactEpsilon.Add(&exactEpsilon, private.Decimal(entry.Epsilon))
		exactDelta.Add(&exactDelta, private.Decimal(entry.Delta))
	}
	epsilon, _ = exactEpsilon.Float64()
	delta, _ = exactDelta.Float64()
	return epsilon, delta
}
