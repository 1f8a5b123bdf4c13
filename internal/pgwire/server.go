package pgwire

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"
)

// Options say how a server is reached, and where it logs. A zero field has a default.
type Options struct {
	// TLS, if set, is required of every client.
	TLS *tls.Config
	// Timeout is the longest that signing in may take, and that a client may leave a write unread.
	Timeout time.Duration
	Log     *slog.Logger
}

// Serve answers clients until ctx ends, and then closes the listener. It turns every client away, so far.
func Serve(ctx context.Context, listener net.Listener, _ Backend, _ Options) error {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		_ = socket.Close()
	}
}
