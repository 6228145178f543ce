PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv --quiet
# Through the environment and xargs, so that the shell never sees the brackets of range(0,8).
export ARGS
WITH_ARGS := printf '%s' "$$ARGS" | xargs

.PHONY: reproduce test test-browser findings bench pins

reproduce: .venv/.run
	@$(WITH_ARGS) $(BIN)/leakbench reproduce --report

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n auto

test-browser: .venv/.dev
	$(BIN)/pytest -q -m browser

findings: .venv/.dev
	@$(WITH_ARGS) $(BIN)/python -m scripts.findings

bench: .venv/.dev
	@$(WITH_ARGS) $(BIN)/python -m scripts.bench

pins: $(BIN)/uv
	$(UV) pip compile pyproject.toml --universal --python-version 3.11 --no-header \
		--no-annotate --all-extras --group dev -o requirements/dev.txt
	$(UV) pip compile pyproject.toml --universal --python-version 3.11 --no-header \
		--no-annotate -c requirements/dev.txt -o requirements/run.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"leakbench needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv==0.14.0

.venv/.%: requirements/%.txt pyproject.toml | $(BIN)/uv
	$(UV) pip install --python $(BIN)/python --compile-bytecode -r $< -e .
	@touch $@
