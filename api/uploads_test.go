package api_test

import (
	"bufio"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

const formType = "multipart/form-data; boundary=edge"

// form returns an upload's body. The files are names and contents in turn.
func form(t *testing.T, options object, files ...string) string {
	t.Helper()
	var body strings.Builder
	parts := multipart.NewWriter(&body)
	must(t, parts.SetBoundary("edge"))
	must(t, parts.WriteField("options", encode(options)))
	for i := 0; i < len(files); i += 2 {
		part, err := parts.CreateFormFile("file", files[i])
		must(t, err)
		_, err = io.WriteString(part, files[i+1])
		must(t, err)
	}
	must(t, parts.Close())
	return body.String()
}

func (c caller) upload(body string) reply {
	c.t.Helper()
	return c.call("POST", "uploads", body, "Content-Type", formType)
}

// beginUpload sends only the start of an upload that claims to be of a length.
func (c caller) beginUpload(length int, start string) net.Conn {
	c.t.Helper()
	connection, err := net.Dial("tcp", strings.TrimPrefix(c.lake.url, "http://"))
	must(c.t, err)
	c.t.Cleanup(func() { _ = connection.Close() })
	_, err = fmt.Fprintf(connection, "POST /api/v1/uploads HTTP/1.1\r\nHost: lake\r\nAuthorization: Bearer %s\r\n"+
		"Content-Type: %s\r\nContent-Length: %d\r\n\r\n%s", c.token, formType, length, start)
	must(c.t, err)
	return connection
}

func TestAProtectedUploadLeavesNoValueAndNoFileName(t *testing.T) {
	l := town(t)
	scientist := l.as(t, "scientist")
	options := object{"to": "explorative.uploaded", "area": "protected"}
	// It is larger than any other body may be.
	content := "id,note\n" + strings.Repeat("1,uploaded-secret\n", 100_000)
	scientist.upload(form(t, options, "hidden-name.csv", content)).is(200).has("steps.0.rows", "100000")
	scientist.query("select distinct note from explorative.uploaded").says("uploaded-secret")
	l.as(t, "engineer").query("from explorative.uploaded").is(403)

	options["types"] = object{"note": "integer"}
	failed := scientist.upload(form(t, options, "hidden-name.csv", content)).is(200).has("status", `"failed"`)
	if strings.Contains(failed.body, "uploaded-secret") {
		t.Errorf("the report has a value: %s", failed.body)
	}
	l.wantNowhere(t, "uploaded-secret")
	l.wantNowhere(t, "hidden-name")
}

func TestAnUploadReadsNoFileOfTheServer(t *testing.T) {
	l := town(t)
	scientist := l.as(t, "scientist")
	own := filepath.Join(l.dir, "people.csv")
	options := object{"to": "explorative.sent", "pattern": own}
	scientist.upload(form(t, options)).is(400).says("no file")
	scientist.upload(form(t, options, own, "n\n7\n")).is(200).has("status", `"ok"`)
	scientist.query("from explorative.sent").has("rows", `[{"n":7}]`)
	options["format"] = "iceberg"
	scientist.upload(form(t, options, "v1.metadata.json", "{}")).is(400).says("cannot be uploaded")
}

func TestABrokenUploadLoadsNothing(t *testing.T) {
	scientist := town(t).as(t, "scientist")
	options := object{"to": "explorative.broken"}
	whole := form(t, options, "a.csv", "n\n1\n", "b.csv", "n\n2\n")
	for _, cut := range []string{"2\n", "\r\n--edge--", "--\r\n"} {
		scientist.upload(whole[:strings.LastIndex(whole, cut)]).is(400)
	}
	scientist.upload(form(t, options, "a.csv", "n\n1\n", "a.csv", "n\n2\n")).is(400).says("same name")
	scientist.upload(form(t, object{"to": "explorative.broken", "file": "x"}, "a.csv", "n\n1\n")).is(400)
	scientist.call("POST", "uploads", options).is(400).says("multipart/form-data")
	scientist.call("GET", "datasets/explorative.broken", nil).is(404)
}

func TestUploadsAreLimited(t *testing.T) {
	l := town(t)
	engineer := l.as(t, "engineer")
	response, err := http.ReadResponse(bufio.NewReader(engineer.beginUpload(600<<20, "")), nil)
	must(t, err)
	must(t, response.Body.Close())
	if response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a large upload is answered with %s", response.Status)
	}

	small := form(t, object{"to": "explorative.turns", "dry_run": true}, "a.csv", "n\n1\n")
	stalled := engineer.beginUpload(len(small), small[:len(small)-12])
	eventually(t, "the stalled upload began", func() bool {
		return strings.Contains(l.as(t, "root").get("audit?object=explorative.turns").body, "started")
	})
	engineer.upload(small).is(429)
	l.as(t, "scientist").upload(small).is(200)
	must(t, stalled.Close())
	eventually(t, "the user could upload again", func() bool { return engineer.upload(small).status == 200 })
}
