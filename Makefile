# `run` and `test` first install whatever they need and the machine lacks.

PREFIX ?= $(HOME)/.local
THE_LOOP_TEST_DEPS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/the-loop/test-deps
export THE_LOOP_TEST_DEPS
export PATH := $(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PREFIX)/bin
export PREFIX

.PHONY: help run test faults lint format setup

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' $(MAKEFILE_LIST)

run: ## Run on REPO=owner/name; without it, show a demo that needs no account
ifdef REPO
	@tests/tools/setup run
	cargo install --locked --path . --root "$(PREFIX)"
	"$(PREFIX)/bin/the-loop" init "$(REPO)"
else
	@tests/tools/setup build
	cargo build --locked
	@tests/tools/demo "$(or $(CARGO_TARGET_DIR),target)/debug"
endif

# The sandbox's user must be able to read what is built.
test: setup ## Run every test, or those whose name holds ONLY=text
	umask 022 && cargo test --locked --no-fail-fast -- $(ONLY)

faults: setup ## Run the fault test at full size: 1,000 comments while processes are killed
	umask 022 && THE_LOOP_FAULT_COMMENTS=1000 \
		cargo test --locked --test suite dispatch::faults::killing -- --show-output

lint: setup ## Check the format, lints and types of every language
	.ci/lint

format: setup ## Format every language
	.ci/lint --fix

setup: ## Install what the tests need
	@tests/tools/setup test
