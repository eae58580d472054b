# `run` and `test` first install whatever they need and the machine lacks.

TARGET := $(or $(CARGO_TARGET_DIR),target)
PREFIX ?= $(HOME)/.local
THE_LOOP_TEST_DEPS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/the-loop/test-deps
export THE_LOOP_TEST_DEPS
export PATH := $(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PREFIX)/bin
export PREFIX
# Most tests spend their time waiting on a process.
export RUST_TEST_THREADS ?= 3

.PHONY: help deb test-install run test faults bench soak lint format setup

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST)

run: ## Run on REPO=owner/name; without it, show a demo that needs no account
ifdef REPO
	@tests/tools/setup run
	cargo install --locked --path . --root "$(PREFIX)"
	"$(PREFIX)/bin/the-loop" init "$(REPO)"
else
	@tests/tools/setup build
	cargo build --locked
	@tests/tools/demo "$(TARGET)/debug"
endif

deb: ## Build the Debian package into target/debian
	@tests/tools/setup build
	cargo build --locked --release
	.ci/build-deb "$(TARGET)/release" "$(TARGET)/debian"

# The sandbox's user must be able to read what is built.
test: setup ## Run every test, or those whose name holds ONLY=text
	umask 022 && cargo test --locked --no-fail-fast -- $(ONLY)

faults: setup ## Run the fault test at full size: 1,000 comments while processes are killed
	umask 022 && THE_LOOP_FAULT_COMMENTS=1000 \
		cargo test --locked --test suite dispatch::faults::killing -- --show-output

# Cargo takes any earlier build of this crate for that commit's, so only the dependencies are kept.
test-install: setup ## Install the last commit with `cargo install --git`, and run the main job
	cargo clean --quiet --package the-loop --target-dir "$(TARGET)/from-git"
	umask 022 && cargo install --debug --locked --force --git "file://$(CURDIR)" \
		--rev "$$(git rev-parse HEAD)" --target-dir "$(TARGET)/from-git" \
		--root "$(TARGET)/debug/installed"
	umask 022 && cargo test --locked --test from-git

BENCH = python3 -B tests/bench --ours "$(TARGET)/release"

bench: ## Measure this release beside the Python one, or only ONLY="status poll"
	@tests/tools/setup bench
	cargo build --locked --release
	@$(BENCH) --python "$(THE_LOOP_TEST_DEPS)/py/bin" $(ONLY)

soak: ## Send 100,000 webhooks, and fail if memory, open files or the state root grow
	@tests/tools/setup bench
	cargo build --locked --release
	@$(BENCH) soak

lint: setup ## Check the format, lints and types of every language
	.ci/lint

format: setup ## Format every language
	.ci/lint --fix

setup: ## Install what the tests need
	@tests/tools/setup test
