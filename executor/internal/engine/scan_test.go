package engine

import "testing"

func TestTheDetectorSeesPositiveWholeNumbers(t *testing.T) {
	s := newSession(t, Options{})
	for _, c := range []struct {
		column  string
		matches bool
	}{
		{"4111111111111111::BIGINT AS n", true},
		{"-4111111111111111::BIGINT AS n", false},
		{"4111111111111111::DOUBLE AS n", true},
		{"4111111111111111.5::DOUBLE AS n", false},
		{"'inf'::DOUBLE AS n", false},
		{"4111111111111111::DECIMAL(20, 2) AS n", true},
		{"4111111111111111.01::DECIMAL(20, 2) AS n", false},
		{"-4111111111111111::DECIMAL(20, 2) AS n", false},
		{"219099999::INTEGER AS n", false},
		{"219099999::INTEGER AS ssn", true},
		{"219099999::DECIMAL(9, 0) AS ssn", true},
		{"nullif(4111111111111111 + i, 4111111111111111) AS n", false},
	} {
		query := "SELECT " + c.column + " FROM range(1) t(i)"
		columns, err := s.describe(t.Context(), query)
		must(t, err)
		scan, err := s.Count(t.Context(), query, NewScan(columns, func(int) bool { return false }))
		must(t, err)
		if findings := scan.Findings(); len(findings) > 0 != c.matches {
			t.Errorf("%s gives %+v", c.column, findings)
		}
	}
}
