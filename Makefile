SWIFT_SOURCES := Package.swift Sources Tests
SCRIPTS := .ci/run $(shell find . -name '.?*' -prune -o -name '*.sh' -print)
RUFF := .build/stand-ins/bin/ruff
# These run apart from the rest, whose long computations would starve them of the threads that they share.
PROCESS_TESTS := TocsinEndToEndTests|TocsinDrillTests

.PHONY: build run test lint build-packages test-packages

# Leaves the binary at .build/release/tocsin.
build: build-packages
	swift build -c release --product tocsin

# Runs a local three-node cluster until Ctrl-C.
run: build
	@cluster/run-local.sh .build/release/tocsin

test: lint
	swift test --skip '$(PROCESS_TESTS)'
	swift test --skip-build --filter '$(PROCESS_TESTS)'

lint: test-packages
	swift format lint --strict -r $(SWIFT_SOURCES)
	shellcheck $(SCRIPTS)
	$(RUFF) check --quiet Tests/StandIns
	$(RUFF) format --check --quiet Tests/StandIns

build-packages:
	@cluster/install-packages.sh build

test-packages:
	@cluster/install-packages.sh test
	@Tests/StandIns/prepare.sh
	@Tests/StandIns/install-ntfy.sh
