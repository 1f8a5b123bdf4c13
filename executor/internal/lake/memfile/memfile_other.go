//go:build !linux

package memfile

import (
	"errors"
	"os"
)

// New fails, since only Linux has memory files.
func New() (*os.File, error) {
	return nil, errors.New(
		"only Linux has files that live in memory alone; run this step there, as in Sluice's container",
	)
}
