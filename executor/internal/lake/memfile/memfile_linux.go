package memfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// New returns an empty file that exists only in memory.
func New() (*os.File, error) {
	fd, err := unix.MemfdCreate("sluice", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "memory"), nil
}
