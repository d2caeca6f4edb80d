PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-servers lint notebooks wheel-check benchmark

demo: .venv/has-package
	$(BIN)/metadask reproduce gaussian-banana --out demo-output
	$(BIN)/metadask run examples/study.toml --store demo-output/study.zarr
	$(BIN)/metadask evaluate demo-output/study.zarr --selectors cv,single_best,lda,oracle
	$(BIN)/metadask report demo-output/study.zarr --out demo-output/study.html

# Tests start many processes, and each would compile the package where Python saves no bytecode.
test: .venv/has-test
	$(BIN)/python -m compileall -q metadask
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Real SLURM and S3 servers from PATH. A test says how to install what it misses.
test-servers: .venv/has-test
	$(BIN)/pytest -m servers tests/deploy tests/engine/test_s3.py

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Runs copies, so that the notebooks stay without outputs and every store starts empty.
notebooks: .venv/has-notebook
	rm -rf build/notebooks
	mkdir -p build/notebooks
	cp docs/notebooks/*.ipynb build/notebooks
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter execute --inplace --timeout 600 build/notebooks/*.ipynb

wheel-check: .venv/has-wheel
	rm -rf build/wheel
	$(BIN)/uv build --quiet --python $(BIN)/python --out-dir build/wheel
	.ci/check-install $(BIN)/python build/wheel/*.whl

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
