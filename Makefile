CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/lldb-helpers
VENV := $(CACHE)/dev-venv
# Debian's own Python where there is one: it is the one that lldb embeds.
PYTHON ?= $(if $(wildcard /etc/debian_version),/usr/bin/python3,python3)
PYTEST := "$(VENV)/bin/python" -m pytest -n auto --dist worksteal

.NOTPARALLEL:
.PHONY: demo check test test-all test-arm64 damage bench reference lint compilers demo-programs second-tier setup venv

demo:
	@scripts/setup.sh demo
	@scripts/demo.sh

# The quick one: it needs no lldb, no LLVM and no built compiler.
check: lint
	$(PYTEST) tests/unit

test: setup lint compilers
	$(PYTEST) -m "not extra"

test-all: lint second-tier
	LLDB_HELPERS_REQUIRE_TOOLS=1 $(PYTEST)

test-arm64: venv setup
	@scripts/setup.sh arm64
	scripts/make-arm64-machine.sh
	LLDB_HELPERS_REQUIRE_TOOLS=1 "$(VENV)/bin/python" -m pytest tests/arm64_machine/test_machine.py

damage: second-tier
	LLDB_HELPERS_REQUIRE_TOOLS=1 DAMAGE_SEEDS=$(or $(SEEDS),12) $(PYTEST) tests/integration/test_damaged_*.py

bench: venv compilers
	scripts/install-aarch64.sh
	scripts/install-numba.sh
	scripts/setup.sh all && scripts/install-swift.sh
	"$(VENV)/bin/python" -m benchmarks

reference: venv setup
	PYTHONPATH=.:tests "$(VENV)/bin/python" -m support.reference

lint: venv
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/mypy"
	"$(VENV)/bin/lint-imports" --no-cache
	"$(VENV)/bin/python" -m scripts.lint_helper

compilers: setup
	$(PYTHON) demo_programs/build.py compilers

demo-programs: setup
	$(PYTHON) demo_programs/build.py programs

second-tier: venv compilers
	@scripts/setup.sh all
	for installer in scripts/install-*.sh; do "$$installer" || exit; done

setup:
	@scripts/setup.sh test

venv:
	@scripts/setup.sh check
	@cmp -s requirements-dev.txt "$(VENV)/requirements.txt" || { \
	  echo "Installing the development tools in $(VENV)" && $(PYTHON) -m venv "$(VENV)" && \
	  "$(VENV)/bin/pip" install -q -r requirements-dev.txt && \
	  cp requirements-dev.txt "$(VENV)/requirements.txt"; }
