PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark

demo: $(VENV)/.installed
	$(BIN)/advisor screen specs/survival.yaml
	$(BIN)/advisor run specs/survival.yaml --out runs/demo --overwrite

test: $(VENV)/.installed
	$(BIN)/pytest -n 2 -q

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[benchmarks]"
	$(BIN)/python -m benchmarks all $(if $(DATA),--data $(DATA))

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[all,dev]"
	touch $@
