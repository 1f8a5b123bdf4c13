package engine

import (
	"context"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/sluice-data/sluice/internal/background"
)

// interruptInterval is how often a cancelled statement is interrupted. DuckDB forgets an interrupt that comes before
// the statement has begun.
const interruptInterval = 20 * time.Millisecond

// exec runs statements that have no parameters and no result. It calls DuckDB directly, since the driver prepares each
// statement first, which takes as long again for a small one.
func (in *instance) exec(ctx context.Context, statements string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	handle, err := connectionHandle(in.conn)
	if err != nil {
		return err
	}
	stop := interruptOnCancel(ctx, handle)
	var result mapping.Result
	state := mapping.Query(handle, statements, &result)
	stop()
	defer mapping.DestroyResult(&result)
	if state == mapping.StateSuccess {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return &duckdb.Error{Msg: mapping.ResultError(&result)}
}

// interruptOnCancel interrupts a connection's statement once ctx ends. After stop has returned, it no longer can.
func interruptOnCancel(ctx context.Context, handle mapping.Connection) (stop func()) {
	running, end := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	forget := context.AfterFunc(ctx, func() {
		defer close(stopped)
		for {
			mapping.Interrupt(handle)
			if !background.Sleep(running, interruptInterval) {
				return
			}
		}
	})
	return func() {
		end()
		if hasBegun := !forget(); hasBegun {
			<-stopped
		}
	}
}
