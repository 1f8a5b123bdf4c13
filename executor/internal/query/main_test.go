package query_test

import (
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestMain(m *testing.M) { projecttest.Main(m) }
