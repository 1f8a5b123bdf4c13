package engine

import (
	"os"

	"golang.org/x/sys/unix"
)

func init() {
	newMemoryFile = func() (*os.File, error) {
		fd, err := unix.MemfdCreate("sluice", unix.MFD_CLOEXEC)
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(fd), "memory"), nil
	}
}

// widenPipe lets the engine run ahead of encryption. A refusal only costs speed.
func widenPipe(end *os.File) { _, _ = unix.FcntlInt(end.Fd(), unix.F_SETPIPE_SZ, 1<<20) }
