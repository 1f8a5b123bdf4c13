//go:build !linux

package engine

import (
	"errors"
	"os"
)

// widenPipe does nothing, since only Linux lets a pipe's size be chosen.
func widenPipe(*os.File) {}

func (*Session) stablePath(file Descriptor) (string, error) { return descriptorPath(file), nil }

// redirect is needed only for memory files.
func redirect(_, _ Descriptor) error { return errors.ErrUnsupported }
