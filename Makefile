PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/has-package
	$(BIN)/metadask reproduce gaussian-banana --out demo-output
	$(BIN)/metadask run examples/real-tables.toml --store demo-output/real-tables.zarr
	$(BIN)/metadask evaluate demo-output/real-tables.zarr --selectors cv,single_best,lda,oracle

test: .venv/has-test
	$(BIN)/pytest

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/has-package
	$(BIN)/python -m benchmarks.loop

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
