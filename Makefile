PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: install demo test bench accuracy robustness

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

demo: install
	$(BIN)/oddframe demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadgroup

# These read real footage from DATA. Run one at a time, on an otherwise idle machine.
bench: install .bench/dvr-scan/bin/dvr-scan
	$(BIN)/python benchmarks/speed.py $(DATA) --dvr-scan .bench/dvr-scan/bin/dvr-scan

.bench/dvr-scan/bin/dvr-scan:
	$(PYTHON) -m venv .bench/dvr-scan
	.bench/dvr-scan/bin/pip install --quiet dvr-scan-headless

accuracy: install
	$(BIN)/python benchmarks/accuracy.py $(DATA)

robustness: install
	PYTHONPATH=tests $(BIN)/python benchmarks/robustness.py $(DATA)
