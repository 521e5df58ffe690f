# `make help` lists the targets.

DEFAULT_XGRAMMAR := 0.2.9
XGRAMMAR ?= $(DEFAULT_XGRAMMAR)
PREFIX ?= $(HOME)/.local

# Another XGrammar builds beside the default, as bin/tokenzero-xgrammar-VERSION.
ifeq ($(XGRAMMAR),$(DEFAULT_XGRAMMAR))
BIN := bin/tokenzero
else
BIN := bin/tokenzero-xgrammar-$(XGRAMMAR)
TAGS := xgrammar$(subst .,,$(XGRAMMAR))
endif

export CGO_ENABLED := 1

.PHONY: all native replay test lint update peers peers-full scoreboard bench dist install clean help

all: native ## build bin/tokenzero; XGRAMMAR=0.2.7 builds against the older pin
	@[ $(BIN) -nt build/lib/libtokenizers.a ] || rm -f $(BIN) # Go does not see that a library has changed
	go build -tags '$(TAGS)' -o $(BIN) ./cmd/tokenzero

native: ## fetch and build the native libraries, once
	@scripts/build-native.sh $(XGRAMMAR)

replay: all ## replay the shipped cases
	$(BIN) replay

test: native ## run the tests; pass flags in TESTFLAGS, such as -race
	export TOKENZERO_FIRED="$$(mktemp -d)" && trap 'rm -r "$$TOKENZERO_FIRED"' EXIT && \
	go tool gotestsum --format pkgname -- -count=1 -tags '$(TAGS)' $(TESTFLAGS) ./... && \
	$(if $(TESTFLAGS),true,go test -count=1 -tags 'fired $(TAGS)' -run TestEveryCauseFired ./cmd/tokenzero)

lint: native ## run golangci-lint, clippy, shellcheck and actionlint
	scripts/lint.sh

update: native ## regenerate the shipped cases and their snapshots
	go test -count=1 -p 1 ./cases ./mutate -update

peers: all ## fetch vLLM's Rust server and llama.cpp, and test against them
	scripts/test-peers.sh peers

peers-full: all ## the same, and Ollama, vLLM's Python server and SGLang too (9 GB)
	scripts/test-peers.sh peers,peers_full

scoreboard: all ## check six servers on six models, and write docs/scoreboard.md
	-scripts/test-peers.sh peers,peers_full,scoreboard -run ScoreboardRuns # the page says which did not run
	scripts/test-peers.sh peers,peers_full,scoreboard -run ScoreboardPage

bench: all ## measure against the baselines; needs TOKENZERO_MODELS and VLLM_CASES
	scripts/bench.sh

dist: native ## pack a tarball and a wheel into dist/
	scripts/dist.sh $(XGRAMMAR) '$(TAGS)'

install: all ## install the binary and the static libraries under PREFIX (~/.local)
	scripts/install.sh $(XGRAMMAR) '$(DESTDIR)$(PREFIX)' $(BIN)

clean: ## remove what was built in this clone; the shared cache stays
	rm -rf bin build dist

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-11s %s\n", $$1, $$2 }' Makefile
