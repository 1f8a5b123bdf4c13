package source

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sluice-data/sluice/executor/internal/lake/memfile"
)

// Upload holds the files that a caller has sent. They lie in memory alone, since they may be protected.
// Their names only label them: no path is ever made of one.
type Upload struct {
	Files []File

	held []*os.File
}

// Add reads one file to its end.
func (u *Upload) Add(name string, content io.Reader) error {
	memory, err := memfile.New()
	if err != nil {
		return fmt.Errorf("an upload is read through memory: %w", err)
	}
	u.held = append(u.held, memory)
	size, err := io.Copy(memory, content)
	if err != nil {
		return err
	}
	u.Files = append(u.Files, File{
		Path: memfile.Path(memory),
		Name: name,
		Size: size,
		// Nothing but its content tells whether this is a file that was sent before.
		Stamp:    fmt.Sprint(size, ":", rand.Text()),
		Modified: time.Now(),
		uploaded: true,
	})
	return nil
}

// Close frees the files.
func (u *Upload) Close() error {
	var errs []error
	for _, memory := range u.held {
		errs = append(errs, memory.Close())
	}
	return errors.Join(errs...)
}
