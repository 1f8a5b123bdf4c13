// Command sluice is the command line of Sluice, a catalog and a gate for a data lake.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/sluice-data/sluice/executor"
)

// heapFloorBytes is how much larger the heap is made to look. What a command keeps is small, so the collector would
// otherwise run many times a second, and take a sixth of a small step's time. The floor is never touched, and so takes
// no memory itself.
const heapFloorBytes = 48 << 20

func main() {
	executor.WorkerMain()
	heapFloor := make([]byte, heapFloorBytes)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal cancels cleanly; a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	code := execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	runtime.KeepAlive(heapFloor)
	os.Exit(code)
}
