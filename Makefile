# `run` and `test` first install whatever they need and the machine lacks.

TARGET := $(or $(CARGO_TARGET_DIR),target)
PREFIX ?= $(HOME)/.local
# What `deb`, `bench` and `soak` build. `release` is ready sooner, and its programs are larger.
PROFILE := dist
THE_LOOP_TEST_DEPS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/the-loop/test-deps
export THE_LOOP_TEST_DEPS
export PATH := $(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PREFIX)/bin
export PREFIX
# Most tests spend their time waiting on a process.
export RUST_TEST_THREADS ?= 3

.PHONY: help build deb test-package test-install test-upgrade upgrade-sample run test faults bench soak lint format setup

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST)

run: ## Run on REPO=owner/name; without it, show a demo that needs no account
ifdef REPO
	@echo "This installs what is missing, compiles the-loop into $(PREFIX)/bin, and sets up $(REPO)."
	@echo "The first time, compiling takes about 7 minutes on two cores. The set-up then asks for what it needs."
	@tests/tools/setup run
	cargo install --locked --path . --root "$(PREFIX)"
	"$(PREFIX)/bin/the-loop" man "$(PREFIX)/share/man/man1"
	@tests/tools/setup profile "$(PREFIX)/bin/the-loop"
	"$(PREFIX)/bin/the-loop" init "$(REPO)"
else
	@tests/tools/setup demo
	cargo build --locked
	@/usr/bin/python3 -B tests/tools/demo "$(TARGET)/debug"
endif

deb: ## Build the Debian package into target/debian
	@tests/tools/setup build
	cargo build --locked --profile $(PROFILE)
	.ci/build-deb "$(TARGET)/$(PROFILE)" "$(TARGET)/debian"

# The sandbox's user must be able to read what is built.
build: ## Compile the programs and the tests
	@tests/tools/setup build
	umask 022 && cargo test --locked --no-run

test: setup ## Run every test, or those whose name holds ONLY=text
	umask 022 && cargo test --locked --no-fail-fast -- $(ONLY)

# The cluster's tests time each move, so they run alone.
faults: setup ## Kill processes under 1,000 comments, at every step of every command, and in a cluster
	umask 022 && THE_LOOP_FAULT_COMMENTS=1000 THE_LOOP_FAULT_EVERY_POINT=1 \
		cargo test --locked --test suite ::killing_ -- --show-output
	umask 022 && THE_LOOP_FAULT_CLUSTER_COMMENTS=500 \
		cargo test --locked --test suite cluster::faults:: -- --show-output --test-threads 1

# The test of the metrics leaves the page that it was served.
METRICS := $(TARGET)/tmp/metrics.txt

test-package: setup ## Check a package of the debug programs with lintian, and /metrics with promtool
	@tests/tools/setup checkers
	rm -f "$(METRICS)"
	umask 022 && cargo test --locked --test suite api::metrics::
	"$(THE_LOOP_TEST_DEPS)/bin/promtool" check metrics <"$(METRICS)"
	package=$$(COMPRESSION=none .ci/build-deb "$(TARGET)/debug" "$(TARGET)/debug/debian") && \
		lintian --fail-on error,warning "$$package" \
		--suppress-tags uses-no-compression-for-control-tarball,uses-no-compression-for-data-tarball

# Cargo takes any earlier build of this crate for that commit's, so only the dependencies are kept.
test-install: setup ## Install the last commit with `cargo install --git`, and run the main job
	cargo clean --quiet --package the-loop --target-dir "$(TARGET)/from-git"
	umask 022 && cargo install --debug --locked --force --git "file://$(CURDIR)" \
		--rev "$$(git rev-parse HEAD)" --target-dir "$(TARGET)/from-git" \
		--root "$(TARGET)/debug/installed"
	umask 022 && cargo test --locked --test from-git

# Release 21.0.0. PREVIOUS=folder takes its debug binaries from there instead of building them.
PREVIOUS_COMMIT := d2b0c80
PREVIOUS ?= $(TARGET)/previous/debug

$(TARGET)/previous/debug/the-loop:
	@tests/tools/setup build
	mkdir -p "$(TARGET)/previous/source"
	git archive $(PREVIOUS_COMMIT) | tar -x -C "$(TARGET)/previous/source"
	umask 022 && cargo build --locked --manifest-path "$(TARGET)/previous/source/Cargo.toml" \
		--target-dir "$(TARGET)/previous"

test-upgrade: setup $(PREVIOUS)/the-loop ## Upgrade from release 21.0.0 while it really runs
	umask 022 && THE_LOOP_PREVIOUS_RELEASE="$(abspath $(PREVIOUS))" \
		cargo test --locked --test suite upgrade::the_main_job

upgrade-sample: $(PREVIOUS)/the-loop ## Have release 21.0.0 write tests/samples/release-21 again
	python3 -B tests/tools/previous-release capture "$(PREVIOUS)"

NATS := $(or $(THE_LOOP_NATS_SERVER),$(THE_LOOP_TEST_DEPS)/nats-server/usr/sbin/nats-server)
BENCH = python3 -B tests/bench --ours "$(TARGET)/$(PROFILE)"

bench: ## Measure this release beside the Python one, or only ONLY="status poll"
	@tests/tools/setup bench
	cargo build --locked --profile $(PROFILE)
	@$(BENCH) --python "$(THE_LOOP_TEST_DEPS)/py/bin" --nats "$(NATS)" $(ONLY)

soak: ## Send 100,000 webhooks, and fail if memory, open files or the state root grow
	@tests/tools/setup bench
	cargo build --locked --profile $(PROFILE)
	@$(BENCH) soak

lint: setup ## Check the format, lints and types of every language
	.ci/lint

format: setup ## Format every language
	.ci/lint --fix

setup: ## Install what the tests need
	@tests/tools/setup test
