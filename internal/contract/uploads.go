package contract

import "github.com/sluice-data/sluice/internal/fault"

// MaxUploadBytes bounds the files of one upload together.
const MaxUploadBytes = 512 << 20

// ErrUploadTooLarge refuses an upload beyond MaxUploadBytes.
var ErrUploadTooLarge = fault.Invalidf(
	"the upload is over %d MiB; compress its files, append them in parts, or declare them as a source",
	MaxUploadBytes>>20)
