PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

QUICK := $(patsubst %,tests/test_%.py,docs oracles pac rules schemas screen statistics)

.PHONY: demo check test test-all lint benchmark

demo: $(VENV)/.core
	$(BIN)/advisor screen specs/survival.yaml
	$(BIN)/advisor run specs/survival.yaml --out runs/demo --overwrite

check: lint
	$(BIN)/pytest -n 2 -q $(QUICK)

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal -q -m "not slow"

test-all: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal -q

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.dev
	$(BIN)/pip install --quiet --editable ".[benchmarks]"
	$(BIN)/python -m benchmarks all $(if $(DATA),--data $(DATA))

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

# pip finds torch's CPU build, which uv then keeps. uv installs the rest several times as fast.
$(VENV)/.dev: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --no-deps torch==2.13.0 uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[all,dev]" || $(BIN)/pip install --quiet --editable ".[all,dev]"
	touch $@ $(VENV)/.core
