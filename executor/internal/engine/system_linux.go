package engine

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/sluice-data/sluice/executor/internal/lake/memfile"
)

func init() { newMemoryFile = memfile.New }

// widenPipe lets the engine run ahead of encryption. A refusal only costs speed.
func widenPipe(end *os.File) { _, _ = unix.FcntlInt(end.Fd(), unix.F_SETPIPE_SZ, 1<<20) }

// stablePath returns a /dev/fd path for a data file that DuckDB keeps allowing even if a later commit deletes the file.
//
// DuckDB checks a path against allowed_paths after resolving it or, if it does not resolve, as it is written. So the
// list needs both the file's real path and the unresolved /dev/fd path. To get the second into the list, the descriptor
// points at an empty memory file, which does not resolve, until the list has been set.
func (s *Session) stablePath(file descriptor) (string, error) {
	target, err := os.Readlink(descriptorPath(file))
	if err != nil {
		return "", err
	}
	placeholder, err := memfile.New()
	if err != nil {
		return "", err
	}
	s.toClose = append(s.toClose, placeholder)
	bind := func() error { return unix.Dup3(int(file.Fd()), int(placeholder.Fd()), unix.O_CLOEXEC) }
	s.reserved = append(s.reserved, reservedDescriptor{target: target, bind: bind})
	return descriptorPath(placeholder), nil
}
