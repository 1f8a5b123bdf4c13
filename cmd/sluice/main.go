// Command sluice is the command line of Sluice, a catalog and a gate for a data lake.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/sluice-data/sluice/executor"
)

func main() {
	executor.WorkerMain()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal cancels cleanly; a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	code := execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
