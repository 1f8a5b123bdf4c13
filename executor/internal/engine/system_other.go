//go:build !linux

package engine

import "os"

// widenPipe does nothing, since only Linux lets a pipe's size be chosen.
func widenPipe(*os.File) {}

func (*Session) stablePath(file descriptor) (string, error) { return descriptorPath(file), nil }
