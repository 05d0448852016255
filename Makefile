# docs/development.md explains each target and variable.

SERVERS   ?=
# The slowest come first, so that none is left to run alone at the end.
PACKAGES  ?= ./internal/test/e2e ./server/console ./internal/store ./...
TESTFLAGS ?=
RACE      ?=
SHORT     ?= -short
BENCH     ?=
SENDING   ?=
CHAOS     ?=
RELEASE   ?=
FORMAT    ?=
FUZZTIME  ?= 10s
VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# SQLite is C translated to Go. With the race detector's checks it is many times slower, and none of it is ours.
PLAIN_SQLITE := -gcflags='modernc.org/...=-race=false -d=checkptr=0'

export JMSG_TEST_SERVERS := $(SERVERS)
export PATH := $(shell .ci/install where)/bin:$(PATH)

.PHONY: build test test-slow test-race test-full compat compat-release chaos sites chart fuzz lint vet cross bench dist servers

build:
	go build -ldflags "-X main.version=$(VERSION)" -o bin/ ./cmd/jmsg

# Most tests wait for a server, so more of them run at once than there are cores.
test: servers
	.ci/install chromium curl promtool apidiff
	go run ./internal/test/testrig/cmd/withservers go test $(SHORT) $(RACE) -vet=off -count=1 -p 4 -parallel 8 -timeout 30m $(TESTFLAGS) $(PACKAGES)

test-slow: SHORT =
test-slow: test

test-race: RACE = -race $(PLAIN_SQLITE)
test-race: test-slow

# At full size the tests hold jmsg to its promised times, so each package has the machine to itself.
test-full:
	$(MAKE) test-race SERVERS=conda
	for servers in system oldest newest; do $(MAKE) test-slow SERVERS=$$servers || exit 1; done
	.ci/install chart examples nginx
	JMSG_TEST_FULL=1 $(MAKE) test-slow SERVERS=conda TESTFLAGS='-p 1 -parallel 2'
	$(MAKE) chaos CHAOS='-size short'

# make test runs these tests too.
compat: servers
	.ci/install apidiff
	go run ./internal/test/testrig/cmd/withservers go test -count=1 -parallel 8 ./internal/test/compat

compat-release:
	$(if $(RELEASE),,$(error Name the released commit, as in RELEASE=55239d1))
	.ci/install conda apidiff
	JMSG_TEST_SERVERS=conda go run ./internal/test/testrig/cmd/withservers \
		go test -count=1 ./internal/test/compat -run TestWriteRelease -release '$(RELEASE)' -format '$(FORMAT)'

# The cluster's configuration is for RabbitMQ 4. With CHAOS set, the campaign runs alone.
chaos: $(if $(CHAOS),,sites)
	.ci/install conda nginx
	JMSG_TEST_SERVERS=conda go run ./internal/test/chaos $(CHAOS)

sites:
	.ci/install conda
	JMSG_TEST_SERVERS=conda JMSG_TEST_FULL=1 go test -count=1 -run TestSites ./internal/test/chaos

chart: servers
	.ci/install chart
	JMSG_TEST_FULL=1 go run ./internal/test/testrig/cmd/withservers go test -count=1 ./conf/helm

fuzz:
	.ci/fuzz $(FUZZTIME) $(PACKAGES)

# The linter's cache holds paths, so another checkout's entries would miss the exclusions by path.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	.ci/install linter
	"$$(.ci/install where)/bin/golangci-lint" run --allow-serial-runners $(PACKAGES)

vet:
	go build ./... && go vet ./...

# Nothing runs what is compiled for another system, so the slow optimizer is off there.
UNOPTIMIZED := -gcflags='all=-N -l -dwarf=false'
cross:
	for os in darwin windows; do \
		GOOS=$$os go build $(UNOPTIMIZED) ./... && GOOS=$$os go vet $(UNOPTIMIZED) ./... || exit 1; \
	done

bench: servers
	go run ./internal/test/bench $(BENCH)
	go run ./internal/test/bench/sending $(SENDING)

dist:
	.ci/dist $(VERSION) $(PLATFORMS)

servers:
	.ci/install $(or $(SERVERS),servers)
