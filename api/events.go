package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

const eventsType = "text/event-stream"

// eventsOperation describes an operation that answers with server-sent events.
func (r router) eventsOperation(route, summary string) huma.Operation {
	op := r.operation(route, summary, http.StatusOK)
	op.Responses["200"] = &huma.Response{Description: "Events", Content: map[string]*huma.MediaType{eventsType: {}}}
	return op
}

// eventStream writes a response of server-sent events.
type eventStream struct {
	w        http.ResponseWriter
	lastSent time.Time
}

func beginEvents(stream huma.Context) *eventStream {
	stream.SetHeader("Content-Type", eventsType)
	return &eventStream{w: stream.BodyWriter().(http.ResponseWriter)}
}

func (e *eventStream) send(event string, data any) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	e.lastSent = time.Now()
	_, err = fmt.Fprintf(e.w, "event: %s\ndata: %s\n\n", event, encoded)
	flushErr := http.NewResponseController(e.w).Flush()
	return cmp.Or(err, flushErr)
}
