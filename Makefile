VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: install demo test check lock slab-paper frame-paper

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

demo: install
	$(BIN)/spansense demo

# For example: make slab-paper OPTIONS=--full
slab-paper frame-paper: install
	TF_CPP_MIN_LOG_LEVEL=3 TF_ENABLE_ONEDNN_OPTS=0 $(BIN)/python -m benchmarks.papers.$(@:-paper=) $(OPTIONS)

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

node_modules: package-lock.json
	npm ci --silent
	touch $@

check: install node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent check

# Needs uv.
COMPILE := uv pip compile --quiet --universal --upgrade --python-version $(VERSION) --no-annotate --no-header --extra files
lock:
	$(COMPILE) --group dev pyproject.toml --output-file requirements.lock
	printf 'tensorflow\nkeras\n' | $(COMPILE) --excludes - --constraints requirements.lock \
		pyproject.toml --output-file requirements-api.lock
