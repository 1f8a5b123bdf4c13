package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
)

// The kinds of name that the shell can complete.
const (
	pipelines = iota
	tables
	users
)

func (a *app) complete(kind int) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		p, t, u, err := executor.Names(a.dir)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return [][]string{pipelines: p, tables: t, users: u}[kind], cobra.ShellCompDirectiveNoFileComp
	}
}

func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	must(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// addCompletionCommand adds cobra's completion command, and makes it runnable. Otherwise an unknown shell would print
// the help and succeed.
// The root's output must be set first.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}
