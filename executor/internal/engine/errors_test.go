package engine

import (
	"errors"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

func TestUsersSQLCannotImitateSluicesErrors(t *testing.T) {
	s := newSession(t, Options{})
	scan := NewScan([]catalog.Column{{Name: "note", Type: "VARCHAR"}}, func(int) bool { return false })
	for sentinel, cause := range map[error]func() error{
		ErrRecognised:     func() error { return s.scanRows(t.Context(), scan, "0", "SELECT 'ada@example.com'") },
		errNoPseudonymKey: func() error { return s.Exec(t.Context(), "SELECT "+Pseudonym("1", "unknown")) },
	} {
		if err := cause(); !errors.Is(err, sentinel) {
			t.Errorf("got %v, want %v", err, sentinel)
		}
		// The imitation follows the real failure, which must not outlast its statement.
		err := s.Exec(t.Context(), "SELECT error("+sqltext.String(sentinel.Error())+")")
		if errors.Is(err, sentinel) {
			t.Errorf("error() in SQL was taken for %q", sentinel)
		}
		wantError(t, err, fault.Data, "Invalid Input Error")
	}
}
