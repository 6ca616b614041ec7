PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

demo: .venv/installed
	@$(BIN)/facelatch networks install || echo "The demo goes on without the networks."
	$(BIN)/facelatch demo

test: .venv/installed
	-$(BIN)/python tests/fetch_networks.py
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/references.py
	$(BIN)/facelatch-hub schemas docs/schemas

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml uv.lock | $(BIN)/uv
	$(BIN)/uv sync --frozen --inexact --all-extras --compile-bytecode --python $(BIN)/python
	touch $@
