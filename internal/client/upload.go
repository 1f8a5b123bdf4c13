package client

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"os"
)

// Upload is a body that is streamed as a form: first its options as JSON, then its files.
type Upload struct {
	Options any
	Files   []UploadFile
}

// UploadFile is a local file, with the name under which it is sent.
type UploadFile struct{ Path, Name string }

// open returns the form, which must be closed, and its media type.
func (u Upload) open() (form io.ReadCloser, mediaType string) {
	reader, writer := io.Pipe()
	parts := multipart.NewWriter(writer)
	go func() { writer.CloseWithError(u.write(parts)) }()
	return reader, parts.FormDataContentType()
}

func (u Upload) write(parts *multipart.Writer) error {
	options, err := parts.CreateFormField("options")
	if err != nil {
		return err
	}
	if err := json.NewEncoder(options).Encode(u.Options); err != nil {
		return err
	}
	for _, file := range u.Files {
		if err := file.write(parts); err != nil {
			return err
		}
	}
	return parts.Close()
}

func (f UploadFile) write(parts *multipart.Writer) error {
	disposition := mime.FormatMediaType("form-data", map[string]string{"name": "file", "filename": f.Name})
	part, err := parts.CreatePart(textproto.MIMEHeader{"Content-Disposition": {disposition}})
	if err != nil {
		return err
	}
	content, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	_, err = io.Copy(part, content)
	return errors.Join(err, content.Close())
}
