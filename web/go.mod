// This file keeps `go build ./...` out of node_modules.
module github.com/sluice-data/sluice/web

go 1.26
