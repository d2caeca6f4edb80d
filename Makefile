PYTHON ?= python3
BIN := .venv/bin

WHEEL_PYTHON ?= $(BIN)/python

.PHONY: demo test test-servers test-lowest lint docs wheel wheel-check benchmark

demo: .venv/has-package
	mkdir -p demo-output
	cd demo-output && ../$(BIN)/python ../examples/tumours.py
	$(BIN)/metadask fit demo-output/tumours.csv --target diagnosis --report demo-output/model.html
	$(BIN)/metadask run examples/study.toml --store demo-output/study.zarr
	$(BIN)/metadask evaluate demo-output/study.zarr --selectors cv,single_best,lda
	$(BIN)/metadask report demo-output/study.zarr --selectors cv,single_best,lda \
		--out demo-output/study.html
	@echo
	@echo "The demo did metadask's two jobs. Open these pages in a browser:"
	@echo "  demo-output/model.html  a model for one small table, and how far to trust it"
	@echo "  demo-output/study.html  how often cross-validation picks the wrong classifier"
	@echo "To try your own table, run: $(BIN)/metadask fit TABLE --target COLUMN"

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

# Runs the notebooks too, and fails on any warning, such as a broken link.
docs: .venv/has-docs
	rm -rf build/site build/doctrees build/jupyter_execute docs/reference/generated
	$(BIN)/python -m sphinx --quiet --fail-on-warning --doctree-dir build/doctrees docs build/site
	@echo "Open build/site/index.html"

wheel: .venv/has-wheel
	rm -rf build/wheel
	$(BIN)/uv build --quiet --python $(BIN)/python --out-dir build/wheel

wheel-check: wheel
	.ci/check-install $(WHEEL_PYTHON) build/wheel/*.whl

# The same check on exactly the floors of pyproject.toml.
test-lowest: wheel
	.ci/check-install $(BIN)/python build/wheel/*.whl \
		--requirements pyproject.toml --resolution lowest-direct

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
