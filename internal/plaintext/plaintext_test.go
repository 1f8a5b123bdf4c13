package plaintext

import (
	"strings"
	"testing"
)

func TestTextIsReadAsEditorsSaveIt(t *testing.T) {
	for content, want := range map[string]string{
		"a\nö":                        "a\nö",
		"\xef\xbb\xbfa\r\nö\rb":       "a\nö\nb",
		"\xff\xfea\x00\r\x00\xf6\x00": "a\nö",
		"\xfe\xff\x00a\x00\n\x00\xf6": "a\nö",
		"12345678":                    "12345678",
	} {
		if got, err := Read(strings.NewReader(content), 8); err != nil || got != want {
			t.Errorf("%q gives %q and %v, and not %q", content, got, err, want)
		}
	}
}

func TestWhatIsNoTextIsRefusedByItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"a\r\n\xf6":            "line 2 is not text in UTF-8",
		"\xef\xbb\xbfa\n\xf6b": "line 2 is not text in UTF-8",
		"a\x00\n\x00":          "line 1 is not text in UTF-8",
		"123456789":            "too long",
	} {
		if _, err := Read(strings.NewReader(content), 8); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, and not %q", content, err, want)
		}
	}
}
