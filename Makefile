# Needs Python 3.11 or later, Rust and make. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
RUST_SOURCES := Cargo.toml Cargo.lock $(wildcard rust/*/Cargo.toml rust/*/src/*.rs rust/*/src/*/*.rs)
# One interpreter for every cargo call, so that none rebuilds the bindings for another.
export PYO3_PYTHON := $(abspath $(BIN)/python)
# Tests run in one process for each core, where the toolkits' own threads would only compete.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo docs test test-slow test-cluster test-spark test-neural test-wheel test-floors lint bench paper study

demo: .venv/built
	$(BIN)/python examples/demo.py

# Python must write bytecode, or each process that a test starts would compile tmr2 again.
PYTEST := env -u PYTHONDONTWRITEBYTECODE $(ONE_THREAD) $(BIN)/python -m pytest -n auto --dist worksteal \
	--ignore=tests/cluster --ignore=tests/spark --ignore=tests/neural --ignore=tests/release

# With --workspace, cargo picks the features that the extension was built with, and reuses that build.
test: .venv/built .venv/check
	cargo test --release --locked --workspace --tests
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/built .venv/check
	$(PYTEST) -m slow $(ARGS)

test-cluster: .venv/built .venv/check
	$(BIN)/python -m pytest tests/cluster

# Needs Java 17 or later.
test-spark: .venv/built .venv/check .venv/spark
	$(BIN)/python -m pytest tests/spark

test-wheel: .venv/check
	$(BIN)/python -m pytest tests/release

# Outside .ci/run, since it installs torch and downloads two small models from Hugging Face.
NEURAL := .venv/neural/bin/python
test-neural: .venv/built .venv/neural/installed
	PYTHONPATH=$(abspath python) $(NEURAL) -m pytest tests/neural $(ARGS)

# Outside CI. The extension is the one in the source tree, which fits any Python.
FLOORS := .venv/floors/bin/python
test-floors: .venv/built
	test -x $(FLOORS) || $(PYTHON) -m venv .venv/floors
	$(FLOORS) -m pip install --quiet 'pip>=25.1'
	$(FLOORS) tests/floors.py > .venv/floors/pins.txt
	grep -v bertopic .venv/floors/pins.txt | xargs $(FLOORS) -m pip install --quiet --no-warn-conflicts --group floors
	grep bertopic .venv/floors/pins.txt | xargs $(FLOORS) -m pip install --quiet --no-deps
	PYTHONPATH=$(abspath python) $(FLOORS) -m pytest --ignore=tests/neural --ignore=tests/release $(ARGS)

docs: .venv/built .venv/check .venv/docs
	rm -rf docs/generated
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/docs

lint: .venv/built .venv/check
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest tmr2._core --mypy-config-file pyproject.toml
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings

bench: .venv/built .venv/check .venv/bench
	$(BIN)/python benchmarks/run.py $(ONLY)
	cargo run --quiet --release -p tmr2-core --example machine_rates

paper: .venv/built
	$(BIN)/python examples/paper/reproduce.py $(ARGS)

study: .venv/built .venv/check .venv/bench
	$(BIN)/python examples/study/run.py $(ONLY)

.venv/run: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --no-warn-conflicts 'pip>=25.1'
	$(PIP) --no-warn-conflicts --group run
	touch $@

# BERTopic's own requirements include torch, which the tests do without.
.venv/check: .venv/run
	$(PIP) --no-warn-conflicts --group check
	$(PIP) --no-deps 'bertopic>=0.17'
	touch $@

.venv/docs: .venv/run
	$(PIP) --no-warn-conflicts --group docs
	touch $@

.venv/spark: .venv/run
	$(PIP) --no-warn-conflicts --group spark
	touch $@

.venv/bench: .venv/run
	$(PIP) --no-warn-conflicts --group bench
	touch $@

.venv/neural/installed: pyproject.toml
	test -x $(NEURAL) || $(PYTHON) -m venv .venv/neural
	$(NEURAL) -m pip install --quiet 'pip>=25.1'
	$(NEURAL) -m pip install --quiet --group neural
	touch $@

.venv/built: .venv/run $(RUST_SOURCES)
	env -u CONDA_PREFIX VIRTUAL_ENV=$(abspath .venv) $(BIN)/maturin develop --release --locked
	touch $@
