PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

QUICK := $(patsubst %,tests/test_%.py,docs oracles pac rules schemas screen statistics)

.PHONY: demo check test lint benchmark

demo: $(VENV)/.core
	$(BIN)/advisor screen specs/survival.yaml
	$(BIN)/advisor run specs/survival.yaml --out runs/demo --overwrite

check: lint
	$(BIN)/pytest -n 2 -q $(QUICK)

test: $(VENV)/.dev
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

$(VENV)/.dev: $(VENV)/.core
	$(BIN)/pip install --quiet --no-compile torch==2.13.0
	$(BIN)/pip install --quiet --no-compile --editable ".[all,dev]"
	touch $@
