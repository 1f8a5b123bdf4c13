package engine

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/sluice-data/sluice/executor/internal/lake/memfile"
)

func init() { newMemoryFile = memfile.New }

// widenPipe lets the engine run ahead of encryption. A refusal only costs speed.
func widenPipe(end *os.File) { _, _ = unix.FcntlInt(end.Fd(), unix.F_SETPIPE_SZ, 1<<20) }

// lend returns a path for a file that stays allowed if a later version removes the file. DuckDB judges a path by
// where it leads or, if that is nowhere, as it is written. So it must hear of both, and of the path while it leads nowhere.
func (s *Session) lend(file descriptor) (string, error) {
	target, err := os.Readlink(descriptorPath(file))
	if err != nil {
		return "", err
	}
	nowhere, err := memfile.New()
	if err != nil {
		return "", err
	}
	s.held = append(s.held, nowhere)
	s.lent = append(
		s.lent,
		loan{target, func() error { return unix.Dup3(int(file.Fd()), int(nowhere.Fd()), unix.O_CLOEXEC) }},
	)
	return descriptorPath(nowhere), nil
}
