PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

NATIVE := CMakeLists.txt pyproject.toml $(shell find opbench/kernels/csrc -type f)
INSTALLED := $(VENV)/.installed

.PHONY: bench test lint install gate nightly accept gate-quality

bench: install
	$(BIN)/opbench run --operators HistogramObserverCalculateQparams,QuantizePerChannel

test: install
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

BASE ?= main
gate: install
	$(BIN)/opbench gate --base 'git:$(BASE)' $(ARGS)

nightly: install
	$(BIN)/opbench nightly $(ARGS)

accept: install
	$(BIN)/opbench nightly --accept $(ARGS)

gate-quality: install
	$(BIN)/python -m quality $(ARGS)

install: $(INSTALLED)

$(VENV)/.pinned: requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

# Editable, so Python changes apply at once; C++ changes apply at the next make.
$(INSTALLED): $(VENV)/.pinned $(NATIVE)
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --editable . \
		--config-settings build-dir=$(VENV)/build \
		--config-settings cmake.define.OPBENCH_WERROR=$(if $(WERROR),ON,OFF)
	touch $@
