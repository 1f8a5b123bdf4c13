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

// eventsOperation is one that answers with server-sent events.
func (r router) eventsOperation(route, summary string) huma.Operation {
	op := r.operation(route, summary, http.StatusOK)
	op.Responses["200"] = &huma.Response{Description: "Events", Content: map[string]*huma.MediaType{eventsType: {}}}
	return op
}

// events is a response of server-sent events.
type events struct {
	w    http.ResponseWriter
	last time.Time
}

func beginEvents(stream huma.Context) *events {
	stream.SetHeader("Content-Type", eventsType)
	return &events{w: stream.BodyWriter().(http.ResponseWriter)}
}

func (e *events) send(event string, data any) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	e.last = time.Now()
	control := http.NewResponseController(e.w)
	_ = control.SetWriteDeadline(e.last.Add(time.Minute)) // an embedded server has no connection
	_, err = fmt.Fprintf(e.w, "event: %s\ndata: %s\n\n", event, encoded)
	return cmp.Or(err, control.Flush())
}
