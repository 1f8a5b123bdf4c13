// Package publicdata finds the public datasets that some tests and benchmarks read. They are not part of the
// repository; docs/testing.md says where each comes from.
package publicdata

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Variable names the folder that holds one subfolder for each dataset.
const Variable = "SLUICE_TEST_DATA"

// Find returns the folder of a dataset, or "" if Variable is not set.
func Find(dataset string) (string, error) {
	root := os.Getenv(Variable)
	if root == "" {
		return "", nil
	}
	dir := filepath.Join(root, dataset)
	if _, err := os.Stat(dir); err != nil || !filepath.IsAbs(root) {
		return "", fmt.Errorf("%s must be the absolute path of a folder that has %s/", Variable, dataset)
	}
	return dir, nil
}

// Dir returns the folder of a dataset, and skips the test if Variable is not set.
func Dir(t testing.TB, dataset string) string {
	t.Helper()
	dir, err := Find(dataset)
	if err != nil {
		t.Fatal(err)
	}
	if dir == "" {
		t.Skipf("set %s to run this test on the public dataset %s", Variable, dataset)
	}
	return dir
}
