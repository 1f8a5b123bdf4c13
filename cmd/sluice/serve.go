package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"math"
	"net"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/api"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const defaultAddress = "127.0.0.1:8420"

type serveOptions struct {
	api.Options
	listen, certificate, key, memory string
	plain                            bool
	// code, if set, is a one-time code that signs a browser in.
	code string
}

func (a *app) serveCommand() *cobra.Command {
	var s serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the project over HTTP",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			memory, err := humanize.ParseBytes(s.memory)
			if err != nil || memory < 64e6 || memory > math.MaxInt64 || s.QueryRows < 1 || s.QueryTimeout <= 0 {
				return fault.Invalidf(
					"a query's limits must be positive, and its memory at least 64MB, as in --query-memory 2GB",
				)
			}
			if a.user != "" {
				return fault.Invalidf("a server judges each request as its token's user; leave out --as")
			}
			return a.inProject(cmd, executor.Options{QueryMemory: int64(memory), QueryWorkers: true},
				func(ctx context.Context, p *executor.Project, _ policy.Principal) error {
					return a.serve(ctx, p, s)
				})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&s.listen, "listen", defaultAddress, "the `address` to listen on; the port 0 picks a free one")
	flags.StringVar(&s.certificate, "tls-cert", "", "a PEM `file` with the certificate chain")
	flags.StringVar(&s.key, "tls-key", "", "a PEM `file` with its key")
	flags.BoolVar(&s.plain, "plain-http", false, "do without TLS beyond loopback, as behind a proxy that has it")
	flags.DurationVar(&s.QueryTimeout, "query-timeout", 30*time.Second, "the longest that a query may take")
	flags.IntVar(&s.QueryRows, "query-rows", 100_000, "the most rows that a query returns")
	flags.StringVar(&s.memory, "query-memory", "2GB", "the most memory that a query may take")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsMutuallyExclusive("tls-cert", "plain-http")
	return cmd
}

func (a *app) serve(ctx context.Context, p *executor.Project, s serveOptions) error {
	if s.certificate != "" {
		s.certificate, s.key = a.path(s.certificate), a.path(s.key)
	}
	listener, address, err := s.open()
	if err != nil {
		return err
	}
	s.Log = slog.New(slog.NewTextHandler(a.err.w, nil))
	link := address + "/ui/#code=" + s.code
	switch {
	case a.json && s.code != "":
		a.out.json(map[string]string{"url": address, "link": link})
	case a.json:
		a.out.json(map[string]string{"url": address})
	case s.code != "":
		a.out.line("\nThis link signs you in, once and within 15 minutes. Ctrl-C ends the server.\n\n  %s", link)
	default:
		a.out.line("Listening on %s. `sluice token create USER` gives a token.", address)
	}
	return api.Serve(ctx, listener, p, s.Options)
}

// open returns the listener and its URL. Beyond loopback, it insists on TLS or --plain-http.
func (s serveOptions) open() (listener net.Listener, url string, err error) {
	address, err := net.ResolveTCPAddr("tcp", s.listen)
	if err != nil {
		return nil, "", fault.Invalidf("--listen: %w; write it as HOST:PORT", err)
	}
	var config *tls.Config
	if s.certificate != "" {
		pair, err := tls.LoadX509KeyPair(s.certificate, s.key)
		if err != nil {
			return nil, "", fault.Invalidf("the TLS certificate cannot be used (%w); give a PEM chain and its key", err)
		}
		config = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	} else if !address.IP.IsLoopback() && !s.plain {
		return nil, "", fault.Invalidf(
			"on %s, tokens and data would cross the network in clear; "+
				"add --tls-cert and --tls-key, or --plain-http behind a proxy with TLS",
			s.listen,
		)
	}
	if listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	if config != nil {
		return tls.NewListener(listener, config), "https://" + listener.Addr().String(), nil
	}
	return listener, "http://" + listener.Addr().String(), nil
}
