package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// released is set by `make dist`.
var released string

// version returns the release's version or, without one, the module's version as the Go toolchain has recorded it.
func version() string {
	if released != "" {
		return released
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			about := map[string]string{
				"version":  version(),
				"go":       runtime.Version(),
				"platform": runtime.GOOS + "/" + runtime.GOARCH,
			}
			return show(a, about, nil, func(map[string]string) {
				a.out.line("sluice %s (%s, %s)", about["version"], about["go"], about["platform"])
			})
		},
	}
}
