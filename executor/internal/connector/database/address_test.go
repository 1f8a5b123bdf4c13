package database_test

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/connector/database"
)

func TestAnAddressIsCompleteAndHasNoCredentials(t *testing.T) {
	t.Setenv("PGPORT", "")
	t.Setenv("PGDATABASE", "")
	for url, want := range map[string]database.Address{
		"postgresql://ada:hunter2@DB.Example.test/Shop": {Scheme: "postgres", Host: "db.example.test", Port: 5432, Database: "Shop"},
		" postgres://ada@[::1]:6000\n":                  {Scheme: "postgres", Host: "::1", Port: 6000, Database: "ada"},
		"postgres:///shop?host=/run/PG":                 {Scheme: "postgres", Host: "/run/PG", Port: 5432, Database: "shop"},
		"mysql://ada:hunter2@DB.test/my%20shop":         {Scheme: "mysql", Host: "db.test", Port: 3306, Database: "my shop"},
		"mysql://ada@db.test:3307":                      {Scheme: "mysql", Host: "db.test", Port: 3307},
	} {
		t.Setenv("SHOP_URL", url)
		if got, err := database.AddressOf("SHOP_URL"); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", url, got, err)
		}
	}
	for _, url := range []string{"", "hunter2", "oracle://a:hunter2@db.test", "mysql://a:hunter2@db.test:99999/x", "postgres://a:hunter2@db.test:x/y"} {
		t.Setenv("SHOP_URL", url)
		_, err := database.AddressOf("SHOP_URL")
		if err == nil || !strings.Contains(err.Error(), "SHOP_URL") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
