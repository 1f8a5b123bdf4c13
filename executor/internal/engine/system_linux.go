package engine

import (
	"os"
	"strings"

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
func (s *Session) stablePath(file Descriptor) (string, error) {
	target, err := os.Readlink(descriptorPath(file))
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(target, "/memfd:") {
		return descriptorPath(file), nil
	}
	placeholder, err := memfile.New()
	if err != nil {
		return "", err
	}
	s.toClose = append(s.toClose, placeholder)
	bind := func() error { return redirect(placeholder, file) }
	s.reserved = append(s.reserved, reservedDescriptor{target: target, bind: bind})
	return descriptorPath(placeholder), nil
}

// redirect makes a descriptor lead to another file.
func redirect(descriptor, to Descriptor) error {
	return unix.Dup3(int(to.Fd()), int(descriptor.Fd()), unix.O_CLOEXEC)
}
