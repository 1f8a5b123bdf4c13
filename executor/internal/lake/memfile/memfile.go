// Package memfile creates files that exist only in memory, and that DuckDB can open by path.
package memfile

import (
	"fmt"
	"os"
)

// Path returns a path for an open file. It is valid until the file is closed.
func Path(file *os.File) string { return fmt.Sprintf("/dev/fd/%d", file.Fd()) }
