package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-data/sluice/api/internal/params"
	"github.com/sluice-data/sluice/internal/contract"
)

type blobResponse struct {
	Type        string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Sniffing    string `header:"X-Content-Type-Options"`
	Caching     string `header:"Cache-Control"`
	Body        []byte
}

const bytesType = "application/octet-stream"

type getBlobInput struct {
	params.Named
	Body getBlobRequest
}

type getBlobRequest struct {
	Value  string `json:"value" doc:"What the blob's row has in the column named under by"`
	By     string `json:"by,omitempty" default:"name"`
	Column string `json:"column,omitempty" default:"content"`
}

// routeBlobs adds the route that fetches a blob. The value that names the blob is sent in the body, where no proxy logs
// it. The answer is a download, so that no browser runs it as a page of this server.
func routeBlobs(r router) {
	op := r.operation("POST /datasets/{name}/blob", "getBlob: Fetch one blob, as a query of its table", http.StatusOK)
	op.Responses["200"] = &huma.Response{
		Description: "The content",
		Content: map[string]*huma.MediaType{
			bytesType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		},
	}
	register(r, op, func(c call, in *getBlobInput) (blobResponse, error) {
		return withEngine(r.server, c, func(c call) (blobResponse, error) {
			request := contract.BlobRequest{
				Table:  in.Name,
				Value:  in.Body.Value,
				By:     in.Body.By,
				Column: in.Body.Column,
			}
			content, err := c.Reader.Blob(c.ctx, c.who, request)
			return blobResponse{
				Type:        bytesType,
				Disposition: "attachment",
				Sniffing:    "nosniff",
				Caching:     "no-store",
				Body:        content,
			}, err
		})
	})
}
