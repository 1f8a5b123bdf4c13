// Package memfile makes files that live in memory alone, and that DuckDB can open.
package memfile

import (
	"fmt"
	"os"
)

// Path leads to an open file, for as long as that is open.
func Path(file *os.File) string { return fmt.Sprintf("/dev/fd/%d", file.Fd()) }
