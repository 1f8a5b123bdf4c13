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

// routeBlobs takes the value in a body, where no proxy logs it. The answer is a download, so that no browser runs it as this server's page.
func routeBlobs(r router) {
	op := r.operation("POST /datasets/{name}/blob", "getBlob: Fetch one blob, as a query of its table", http.StatusOK)
	op.Responses["200"] = &huma.Response{
		Description: "The content",
		Content: map[string]*huma.MediaType{
			bytesType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		},
	}
	register(r, op, func(c call, in *struct {
		params.Named
		Body struct {
			Value  string `json:"value" doc:"What the blob's row has in the column named under by"`
			By     string `json:"by,omitempty" default:"name"`
			Column string `json:"column,omitempty" default:"content"`
		}
	},
	) (blobResponse, error) {
		return withEngine(r.server, c, func(c call) (blobResponse, error) {
			content, err := c.Reader.Blob(
				c.ctx,
				c.who,
				contract.BlobRequest{Table: in.Name, Value: in.Body.Value, By: in.Body.By, Column: in.Body.Column},
			)
			return blobResponse{bytesType, "attachment", "nosniff", "no-store", content}, err
		})
	})
}
