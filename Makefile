PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# One more than two cores, since the tests of live cameras mostly wait.
WORKERS ?= 3

# Modules are compiled when first used, and the tests start many processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint pytest manual-check install-check range-check bench accuracy robustness

install: .venv/installed

# uv is several times faster than pip. PyTorch is left to pip, which may be set up with a build for
# this machine, unless UV_TORCH_BACKEND names one: `cpu` spares Linux gigabytes of CUDA.
.venv/installed: pyproject.toml constraints.txt
	test -d $(BIN) || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --no-deps -c constraints.txt "uv>=0.13,<1" $(if $(UV_TORCH_BACKEND),,torch)
	$(BIN)/uv pip install --quiet --python .venv -c constraints.txt -e ".[dev]"
	touch $@

demo: install
	$(BIN)/oddframe demo

test: install
	$(MAKE) --no-print-directory --jobs 2 --keep-going lint pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: install
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 \
		$(BIN)/pytest -q -n $(WORKERS) --dist loadgroup --no-loadscope-reorder -m "not examples"

# Apart from `test`, which they would lengthen by a minute. Each page has a folder of its own.
manual-check: install
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 -m examples tests/test_manual.py

install-check: install
	$(BIN)/python benchmarks/install.py

range-check: install
	$(BIN)/python benchmarks/ranges.py

# These read real footage from DATA. Run one at a time, on an otherwise idle machine.
bench: install .bench/dvr-scan/bin/dvr-scan
	$(BIN)/python benchmarks/speed.py $(DATA) --dvr-scan .bench/dvr-scan/bin/dvr-scan $(ARGS)

.bench/dvr-scan/bin/dvr-scan:
	$(PYTHON) -m venv .bench/dvr-scan
	.bench/dvr-scan/bin/pip install --quiet dvr-scan-headless

accuracy: install
	$(BIN)/python benchmarks/accuracy.py $(DATA) --leave-out

robustness: install
	PYTHONPATH=tests $(BIN)/python benchmarks/robustness.py $(DATA)
