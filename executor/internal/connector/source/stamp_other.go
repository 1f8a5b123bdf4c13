//go:build !unix

package source

import "os"

func systemStamp(*os.File) string { return "" }
