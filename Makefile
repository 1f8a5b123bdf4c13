# SHARED holds what is not part of the project: acceptance cases, public data and the benchmark's workload.
SHARED ?= ../shared
TOOLS := $(CURDIR)/.tools
PYTHON := $(TOOLS)/venv/bin/python

.PHONY: build test test-integration test-full bench

build:
	go build -o bin/sluice ./cmd/sluice

test:
	go test ./...

# Needs python3.
test-integration: $(TOOLS)/venv/installed
	SLUICE_TEST_PYTHON=$(PYTHON) go test -tags integration -run 'PyIceberg' ./executor/internal/engine

# The tests of faults and load, at full size.
test-full:
	SLUICE_TEST_FULL=1 go test -timeout 1h ./...

bench: build
	go run ./bench -workload $(SHARED)/bench $(BENCH)

$(TOOLS)/venv/installed: integration/requirements.txt
	python3 -m venv $(TOOLS)/venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	touch $@
