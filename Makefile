PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench

run: .venv/has-local
	@$(BIN)/sixgate chat

test: .venv/has-dev tests/node/node_modules
	$(BIN)/pytest

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Without npm, the tests that need these packages are skipped.
tests/node/node_modules: tests/node/package.json
	-cd tests/node && npm install --silent --no-package-lock --ignore-scripts --no-audit --no-fund && touch node_modules

bench: .venv/has-dev
	$(BIN)/python -m bench.rig floor sixgate=$(BIN)/sixgate
	$(BIN)/python -m bench.features
	for trial in stages search long_session mcp; do $(BIN)/python -m bench.library $$trial; done
	for trial in trickle backlog stored database; do $(BIN)/python -m bench.strain $$trial; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_OPTIONS) --editable '.[$*]'
	@touch $@
