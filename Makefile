PYTHON ?= python3
VENV ?= .venv
REQUIREMENTS ?= requirements.txt
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

NATIVE := CMakeLists.txt pyproject.toml $(shell find opbench/kernels/csrc -type f)
INSTALLED := $(VENV)/.installed

.PHONY: bench test lint install gate nightly accept gate-time gate-quality check-quality cause-quality field-quality memory-quality compile-quality history-quality recording-quality kernel-speed reproduce test-arm test-native test-gpu test-ggml
.PHONY: test-versions test-oldest test-newest build/newest.txt

bench: install
	$(BIN)/opbench run --operators HistogramObserverCalculateQparams,QuantizePerChannel

test: install
	$(BIN)/pytest --numprocesses 2 $(ARGS)

# It installs nothing, since a machine with a card has its own torch and may have no network.
test-gpu:
	PYTHONPATH="$(CURDIR):$(CURDIR)/build/gpu-packages$${PYTHONPATH:+:$$PYTHONPATH}" \
		$(PYTHON) -m quality.device $(ARGS)

# opbench's other dependencies, to take along to such a machine.
build/gpu-packages: pyproject.toml
	$(PYTHON) -m pip install --quiet --upgrade --target $@ \
		$$(sed -n '/^dependencies/,/^]/s/ *"\(.*\)",/\1/p' $< | grep -v '^torch')

# The llama.cpp programs on the PATH are the judge, and GPT-2 is downloaded.
test-ggml: install
	OPBENCH_TEST_GGML=1 $(BIN)/pytest tests/kernels/test_gguf.py tests/benchmarks/test_gguf.py $(ARGS)

# Each has an environment of its own, in which the tools are whichever releases fit.
test-versions: test-oldest test-newest

test-oldest test-newest: test-%: build/%.txt
	$(MAKE) test VENV=build/torch-$* REQUIREMENTS=$<

# It is phony, so that every run looks for new releases.
build/newest.txt:
	mkdir -p build
	sed 's/==.*//' requirements.txt > $@

# Each lower bound of pyproject.toml becomes that release's series: torch>=2.7 gives torch==2.7.*.
build/oldest.txt: requirements.txt pyproject.toml
	mkdir -p build
	sed 's/==.*//' requirements.txt > $@
	sed -n '/^dependencies/,/^]/s/ *"\(.*\)>=\(.*\)",/\1==\2.*/p' pyproject.toml >> $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

BASE ?= main
gate: install
	$(BIN)/opbench gate --base 'git:$(BASE)' $(ARGS)

nightly: install
	$(BIN)/opbench nightly $(ARGS)

accept: install
	$(BIN)/opbench nightly --accept $(ARGS)

gate-time: install
	$(BIN)/python -m quality.waiting $(ARGS)

gate-quality: install
	$(BIN)/python -m quality $(ARGS)

check-quality: install
	$(BIN)/python -m quality.checks
	$(BIN)/python -m quality.unchanged outputs

cause-quality: install
	$(BIN)/python -m quality.causes $(ARGS)

field-quality: install
	$(BIN)/python -m quality.field $(ARGS)

memory-quality: install
	$(BIN)/python -m quality.regressions memory memory_harmless
	$(BIN)/python -m quality.unchanged memory

compile-quality: install
	$(BIN)/python -m quality.regressions compile compile_harmless $(ARGS)
	$(BIN)/python -m quality.unchanged compile_time

history-quality: install
	$(BIN)/python -m quality.history $(ARGS)

recording-quality: install
	$(BIN)/python -m quality.recording $(ARGS)

reproduce: install
	$(BIN)/python -m reproduce $(ARGS)

TAG ?= targets
VARIANTS ?= tensors,tensors_avx2,approximate,torch,torch_qnnpack,onnxruntime,plain,compiled,torchao,ggml,gguf
kernel-speed: install
	$(BIN)/opbench run --tag-filter $(TAG) --variants $(VARIANTS) --timeout 600 --format table $(ARGS)

# The kernels as a program without Python: build/NAME/opbench-kernels.
cross = -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=$(1) -DCMAKE_CXX_COMPILER=$(2)-g++ \
	-DCMAKE_EXE_LINKER_FLAGS=-static
CMAKE_aarch64 := $(call cross,aarch64,aarch64-linux-gnu)
CMAKE_armv7 := $(call cross,armv7,arm-linux-gnueabihf)
CMAKE_sanitized := -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -DOPBENCH_WITHOUT_VBMI \
	-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"

build/%/opbench-kernels: $(NATIVE) | $(VENV)/.pinned
	cmake -S . -B build/$* -G Ninja --log-level=WARNING -DOPBENCH_WERROR=ON $(CMAKE_$*)
	cmake --build build/$*
	touch $@

# $(call check,EMULATOR,BUILD,INSTRUCTION SETS THAT MUST RUN)
check = OPBENCH_PROGRAM="$(1) '$(CURDIR)/build/$(2)/opbench-kernels'" OPBENCH_EXPECTED_ISAS="$(3)" \
	$(BIN)/pytest -q tests/kernels/test_standalone.py

test-arm: install build/aarch64/opbench-kernels build/armv7/opbench-kernels
	$(call check,qemu-aarch64,aarch64,scalar neon)
	$(call check,qemu-arm,armv7,scalar neon)

test-native: install build/sanitized/opbench-kernels build/host/opbench-kernels
	$(call check,,sanitized,)
ifeq ($(shell uname -m),x86_64)
	$(call check,qemu-x86_64 -cpu Nehalem,host,scalar)
else
	$(call check,,host,)
endif

# An editable install has no bytecode, and where Python may write none, every worker would compile.
install: $(INSTALLED)
	@$(BIN)/python -m compileall -q opbench

$(VENV)/.pinned: $(REQUIREMENTS)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade -r $<
	touch $@

# Editable, so Python changes apply at once; C++ changes apply at the next make.
$(INSTALLED): $(VENV)/.pinned $(NATIVE)
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --editable . \
		--config-settings build-dir=$(VENV)/build \
		--config-settings cmake.define.OPBENCH_WERROR=$(if $(WERROR),ON,OFF)
	touch $@
