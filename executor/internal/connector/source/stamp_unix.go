//go:build unix

package source

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// systemStamp returns the change time and the inode, which reveal a change that kept both size and modification time.
func systemStamp(f *os.File) string {
	var status unix.Stat_t
	if unix.Fstat(int(f.Fd()), &status) != nil {
		return ""
	}
	return fmt.Sprintf(":%d:%d", status.Ctim.Nano(), status.Ino)
}
