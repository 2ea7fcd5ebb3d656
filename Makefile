PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
STUDY = $(PARTS) $(if $(QUICK),--quick) $(if $(DATA),--data "$(DATA)")

.PHONY: demo test test-slow lint reproduce calibrate benchmark

demo: $(INSTALLED)
	$(BIN)/bayespot demo -o bayespot-demo --overwrite

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m "not slow" --ignore tests/system

# Needs chromium and chromedriver on PATH, and a package index.
test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

reproduce: $(INSTALLED)
	$(BIN)/python -m benchmarks.reproduce $(STUDY)

calibrate: $(INSTALLED)
	$(BIN)/python -m benchmarks.calibrate $(STUDY)

benchmark: $(INSTALLED)
	$(BIN)/python -m benchmarks.speed $(STUDY)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
