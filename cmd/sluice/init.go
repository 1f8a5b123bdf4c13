package main

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/examples"
)

// path resolves a path argument against the folder of -C.
func (a *app) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

func (a *app) initCommand() *cobra.Command {
	var example string
	cmd := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Start a project",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := a.path(cmp.Or(optionalArg(args), "."))
			files, err := examples.Write(example, dir)
			return show(a, map[string]any{"dir": dir, "files": files}, err, func(map[string]any) {
				a.out.line("Wrote %s.", strings.Join(files, ", "))
				if example == "iot" || example == "connected-car" {
					a.out.line("Its sources are streams: the top of sluice.yaml says how to send them their messages.")
					return
				}
				a.out.line("Point the sources in sluice.yaml at your own files, or try it as it is: %s run",
					invocation(dir))
			})
		},
	}
	cmd.Flags().StringVar(&example, "example", "starter", "what to start from: "+strings.Join(examples.Names(), " or "))
	completeFlag(cmd, "example", examples.Names()...)
	return cmd
}
