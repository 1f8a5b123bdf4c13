package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// newLake returns a lake in a folder, which has yet to get its project. Its key lies beside that.
func newLake(sluice, root string) *lake {
	return &lake{
		sluice: sluice,
		dir:    filepath.Join(root, "project"),
		env:    []string{"SLUICE_KEY_FILE=" + filepath.Join(root, "key"), "SLUICE_CATALOG=", "SLUICE_SERVER="},
		http:   &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clientCount}, Timeout: time.Minute},
	}
}

// close stops the lake's servers.
func (l *lake) close() (err error) {
	for _, closer := range slices.Backward(l.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// serve starts `sluice serve` with some more flags, and gets a token of the user admin.
func (l *lake) serve(ctx context.Context, flags ...string) (err error) {
	if l.token, err = l.run(ctx, "token", "create", "admin"); err != nil {
		return err
	}
	server := l.command(ctx, append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, flags...)...)
	server.Stderr = os.Stderr
	output, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	l.closers = append(l.closers, func() error {
		l.http.CloseIdleConnections()
		return errors.Join(server.Process.Signal(os.Interrupt), server.Wait())
	})
	var listening struct{ URL, SQL string }
	err = json.NewDecoder(output).Decode(&listening)
	l.url = listening.URL
	l.sqlAddress = listening.SQL
	return err
}

// connect opens a connection over PostgreSQL's protocol, which is closed with the lake.
func (l *lake) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.Connect(ctx, "postgres://admin:"+l.token+"@"+l.sqlAddress+"/sluice?sslmode=disable")
	if err != nil {
		return nil, err
	}
	l.closers = append(l.closers, func() error { return conn.Close(context.WithoutCancel(ctx)) })
	return conn, nil
}

// writeProject makes the lake's folder a project that has only an admin.
func (l *lake) writeProject() error {
	const adminOnly = "version: 1\nusers: {admin: {roles: [admin], clearance: [\"*\"]}}\n"
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(l.dir, "sluice.yaml"), []byte(adminOnly), 0o600)
}
