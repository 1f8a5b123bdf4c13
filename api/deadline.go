package api

import (
	"context"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/gin-gonic/gin"
)

const (
	// writePieceBytes is how much of an answer a client must take within a query's time limit.
	writePieceBytes = 256 << 10
	// minWriteTimeout keeps a very short limit on queries from cutting off healthy clients.
	minWriteTimeout = 2 * time.Second
)

// setWriteDeadlines is the middleware that cuts off a client who has stopped reading, so that its answer is freed.
func (s *server) setWriteDeadlines(c *gin.Context) {
	if s.local == nil {
		c.Writer = deadlineWriter{ResponseWriter: c.Writer, timeout: max(s.queries.Timeout(), minWriteTimeout)}
	}
}

type deadlineWriter struct {
	gin.ResponseWriter
	timeout time.Duration
}

func (w deadlineWriter) Write(content []byte) (written int, err error) {
	controller := http.NewResponseController(w.ResponseWriter)
	for piece := range slices.Chunk(content, writePieceBytes) {
		if err := controller.SetWriteDeadline(time.Now().Add(w.timeout)); err != nil {
			return written, err
		}
		n, err := w.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Unwrap lets an http.ResponseController reach the connection.
func (w deadlineWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

type socketKey struct{}

// withSocket lets a request find its connection, so that a slow reader can be cut off.
func withSocket(ctx context.Context, socket net.Conn) context.Context {
	return context.WithValue(ctx, socketKey{}, socket)
}
