// Command sluice is the command line of Sluice, a catalog and a gate for a data lake.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/sluice-data/sluice/executor"
)

// heapFloor makes the heap look larger than it is. What a command keeps is small, so the collector would otherwise run
// many times a second, and take a sixth of a small step's time. The floor itself is never touched, and takes no memory.
var heapFloor []byte

func main() {
	executor.WorkerMain()
	heapFloor = make([]byte, 64<<20)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal cancels cleanly; a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	code := execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
