PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --compile-bytecode \
	--constraints constraints/main.txt
EXTRAS := openenv mcp atropos inspect pettingzoo ray skyrl train dev
COMPILE := $(BIN)/uv pip compile --quiet --system-certs --universal --no-header --no-annotate pyproject.toml
# One more than the cores, since a test on a host spends much of its time waiting.
WORKERS ?= $(shell $(PYTHON) -c "import os; print(min(4, (os.cpu_count() or 1) + 1))")
QUICK_TESTS := tests/core tests/documents tests/desk tests/test_docs.py \
	tests/outage/test_outage_tasks.py tests/outage/test_store_ledgers.py
comma := ,

.PHONY: setup setup-dev demo test check audit lint constraints

setup: .venv/installed
	@sh scripts/system-packages.sh

setup-dev: setup .venv/installed-dev
	@sh scripts/system-packages.sh browser
	@sh scripts/framework-envs.sh
	@sh scripts/agent-programs.sh
	$(BIN)/pagergym doctor --build

demo: setup
	$(BIN)/pagergym demo

# Many tests start pagergym anew, and would each compile it where Python may not write bytecode.
test: setup-dev lint
	@$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadgroup

# For everyday use: the linters, and the tests that start no sandbox, browser or framework.
check: lint
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadgroup $(QUICK_TESTS)

# Every family's own policies on every tier, and the shared cheats. It takes hours on two cores.
audit: setup
	$(BIN)/pagergym audit

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run it after changing a dependency. Pins that still fit stay as they are.
constraints: $(BIN)/uv
	$(COMPILE) --python-version 3.11 $(EXTRAS:%=--extra %) --output-file constraints/main.txt
	$(COMPILE) --python-version 3.12 --extra harbor --output-file constraints/harbor.txt
	$(COMPILE) --python-version 3.12 --extra verifiers --output-file constraints/verifiers.txt

# uv is pinned like everything else, since its flags change between releases.
$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit("pagergym needs Python 3.11 or later: set PYTHON." if sys.version_info < (3, 11) else 0)'
	@PYTHON=$(PYTHON) sh scripts/system-packages.sh venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.0

.venv/installed: pyproject.toml constraints/main.txt | $(BIN)/uv
	@echo "Installing pagergym in .venv"
	@$(INSTALL) --editable .
	@touch $@

# torch goes through pip, whose settings (PIP_FIND_LINKS, PIP_EXTRA_INDEX_URL) can offer a CPU build.
.venv/installed-dev: .venv/installed
	@echo "Installing the frameworks and the test tools in .venv"
	@$(BIN)/pip install --quiet --no-deps --constraint constraints/main.txt torch
	@$(INSTALL) --editable '.[$(subst $() ,$(comma),$(EXTRAS))]'
	@touch $@
