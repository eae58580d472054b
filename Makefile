# `run` and `test` first install whatever they need and the machine lacks.

THE_LOOP_TEST_DEPS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/the-loop/test-deps
export THE_LOOP_TEST_DEPS
export PATH := $(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin

.PHONY: help run test lint format setup

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' $(MAKEFILE_LIST)

# The sandbox's user must be able to read what is built.
test: setup ## Run every test, or those whose name holds ONLY=text
	umask 022 && cargo test --locked --no-fail-fast -- $(ONLY)

lint: setup ## Check the format, lints and types of every language
	.ci/lint

format: setup ## Format every language
	.ci/lint --fix

setup: ## Install what the tests need
	@tests/tools/setup test
