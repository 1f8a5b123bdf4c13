package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

const (
	// An upload is held in memory while it is loaded, so the server takes few at once, and one from each user.
	maxUploads        = 4
	maxUploadFiles    = 200
	maxFileName       = 1024
	maxPatternBraces  = 6
	maxUploadDuration = 30 * time.Minute
)

// uploadOptions is the first part of an upload.
type uploadOptions struct {
	To     string            `json:"to" doc:"A table that no step writes"`
	Area   catalog.Area      `json:"area,omitempty" enum:"open,protected" doc:"The default is the table's, or open"`
	Append bool              `json:"append,omitempty"`
	Force  bool              `json:"force,omitempty" doc:"Change the table even if it has another author"`
	DryRun bool              `json:"dry_run,omitempty"`
	Format string            `json:"format,omitempty" enum:"csv,xlsx,jsonl,json,parquet"`
	Types  map[string]string `json:"types,omitempty" doc:"By column, spelt as in a definition"`
	// Pattern is only compared with the files' names.
	Pattern string `json:"pattern,omitempty" doc:"The glob that found the files, if it asks for some such as *.tmp"`
	executor.Dialect
}

func (o uploadOptions) ingestion() executor.Ingestion {
	return executor.Ingestion{
		File:        o.Pattern,
		FileOptions: executor.FileOptions{Format: o.Format, Dialect: o.Dialect, Types: o.Types},
		To:          o.To,
		Area:        o.Area,
		Append:      o.Append,
		Force:       o.Force,
	}
}

// routeUploads adds the route that loads a caller's files. Their names are sent in the body, where no proxy logs them.
func routeUploads(r router) {
	op := r.operation("POST /uploads", "uploadFiles: Load files into a table, through the gate", http.StatusOK)
	op.Description = fmt.Sprintf("The part `options` comes first, and then up to %d parts `file`, of %d MiB in all.",
		maxUploadFiles, contract.MaxUploadBytes>>20)
	uploaders := &uploaders{busy: map[string]bool{}}
	register(r, op, func(c call, _ *struct{}) (out struct{ Body executor.Report }, err error) {
		if err := uploaders.enter(c.who.Name); err != nil {
			return out, err
		}
		defer uploaders.leave(c.who.Name)
		out.Body, err = r.upload(c)
		return out, err
	})
	// huma would buffer a body that it knows of, so only the document's copy of the operation describes it.
	document := r.api.OpenAPI()
	described := *document.Paths[op.Path].Post
	described.RequestBody = uploadSchema(document.Components.Schemas)
	document.Paths[op.Path].Post = &described
}

func uploadSchema(schemas huma.Registry) *huma.RequestBody {
	form := &huma.Schema{
		Type:     huma.TypeObject,
		Required: []string{"options", "file"},
		Properties: map[string]*huma.Schema{
			"options": schemas.Schema(reflect.TypeFor[uploadOptions](), true, ""),
			"file":    {Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		},
	}
	return &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"multipart/form-data": {Schema: form}}}
}

// upload reads the files only once the caller may start a run, and waits for an engine only once it has them all.
func (s *server) upload(c call) (executor.Report, error) {
	parts, err := c.request.MultipartReader()
	if err != nil {
		return executor.Report{}, fault.Invalidf("the body is no form; send it as multipart/form-data")
	}
	options, err := readUploadOptions(parts)
	if err != nil {
		return executor.Report{}, err
	}
	return writeByHand(c, options.To, func() (executor.Report, error) {
		files := &executor.Upload{}
		defer files.Close() //nolint:errcheck // it only frees memory
		if err := readUploadedFiles(parts, files); err != nil {
			return executor.Report{}, err
		}
		return withEngine(s, c, func(c call) (executor.Report, error) {
			ingestion := options.ingestion()
			ingestion.Upload = files
			return c.project.Ingest(c.ctx, c.who, ingestion, executor.RunOptions{DryRun: options.DryRun})
		})
	})
}

func readUploadOptions(parts *multipart.Reader) (options uploadOptions, err error) {
	part, err := parts.NextRawPart()
	if err != nil || part.FormName() != "options" {
		return options, fault.Invalidf(`the form must start with the part "options", such as {"to": "raw.products"}`)
	}
	decoder := json.NewDecoder(io.LimitReader(part, maxBodyBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&options); err != nil {
		return options, fault.Invalidf("the upload's options cannot be read (%w); /openapi.json describes them", err)
	}
	// The time that matching takes doubles with each pair of braces.
	if len(options.Pattern) > maxFileName || strings.Count(options.Pattern, "{") > maxPatternBraces {
		return options, fault.Invalidf("the pattern has over %d bytes or %d pairs of braces; simplify it",
			maxFileName, maxPatternBraces)
	}
	return options, nil
}

func readUploadedFiles(parts *multipart.Reader, files *executor.Upload) error {
	for count := 1; ; count++ {
		part, err := parts.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the form lacks its end
			return nil
		}
		if err != nil {
			return brokenUpload(err)
		}
		if count > maxUploadFiles {
			return fault.Invalidf("the upload has over %d files; send fewer, and append the rest", maxUploadFiles)
		}
		name, err := uploadedName(part)
		if err != nil {
			return err
		}
		if err := files.Add(name, uploadedContent{part}); err != nil {
			return err
		}
	}
}

// uploadedName returns a file's name with its folders, which may give columns. Part.FileName would drop those.
func uploadedName(part *multipart.Part) (string, error) {
	_, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")) // a failure leaves no name
	name := parameters["filename"]
	isPrintable := utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
	if part.FormName() != "file" || name == "" || len(name) > maxFileName || !isPrintable {
		return "", fault.Invalidf(
			`each part after the options must be called "file", and have a printable filename of up to %d bytes`,
			maxFileName)
	}
	return name, nil
}

// uploadedContent reports a failure to read a file as the caller's mistake. A failure to store it stays the server's.
type uploadedContent struct{ part io.Reader }

func (u uploadedContent) Read(buffer []byte) (int, error) {
	n, err := u.part.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = brokenUpload(err)
	}
	return n, err
}

// brokenUpload leaves out the cause's text, which may quote a line of a file.
func brokenUpload(cause error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](cause); tooLarge {
		return uploadTooLarge()
	}
	return fault.Invalidf("the upload broke off, stalled for %v, took over %v or is malformed; send it again",
		bodyTimeout, maxUploadDuration)
}

func uploadTooLarge() error {
	return newProblem(http.StatusRequestEntityTooLarge, contract.ErrUploadTooLarge.Error())
}

// isUpload reports whether a request's body is left for its route to read as a stream.
func isUpload(c *gin.Context) bool { return c.FullPath() == prefix+"/uploads" }

// limitUpload puts the limits on an upload's size and time.
func limitUpload(c *gin.Context) error {
	const formOverhead = maxBodyBytes
	if c.Request.ContentLength > contract.MaxUploadBytes+formOverhead {
		return uploadTooLarge()
	}
	if encoding := c.GetHeader("Content-Encoding"); encoding != "" && encoding != "identity" {
		return newProblem(http.StatusUnsupportedMediaType,
			"an upload takes no Content-Encoding; compress its files, as in orders.csv.gz")
	}
	c.Request.Body = &pacedBody{
		ReadCloser: http.MaxBytesReader(c.Writer, c.Request.Body, contract.MaxUploadBytes+formOverhead),
		connection: http.NewResponseController(c.Writer),
		end:        time.Now().Add(maxUploadDuration),
	}
	c.Request.Context().Value(callKey{}).(*call).request = c.Request
	return nil
}

// pacedBody gives each read its own deadline, so that a long upload passes and a stalled one does not.
type pacedBody struct {
	io.ReadCloser
	connection *http.ResponseController
	end        time.Time
}

func (b *pacedBody) Read(buffer []byte) (int, error) {
	_ = b.connection.SetReadDeadline(time.Now().Add(min(bodyTimeout, time.Until(b.end))))
	n, err := b.ReadCloser.Read(buffer)
	if errors.Is(err, io.EOF) {
		// A deadline that passed during the load would cancel the request.
		_ = b.connection.SetReadDeadline(time.Time{})
	}
	return n, err
}

// uploaders has the users whose uploads are under way.
type uploaders struct {
	lock sync.Mutex
	busy map[string]bool
}

func (u *uploaders) enter(user string) error {
	u.lock.Lock()
	defer u.lock.Unlock()
	if u.busy[user] || len(u.busy) == maxUploads {
		return fault.New(fault.Busy,
			"the server takes %d uploads at once, and one from each user; try again when one has ended", maxUploads)
	}
	u.busy[user] = true
	return nil
}

func (u *uploaders) leave(user string) {
	u.lock.Lock()
	defer u.lock.Unlock()
	delete(u.busy, user)
}
