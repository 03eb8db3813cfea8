# Every target sets up what it needs in .venv. See docs/development.md.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
CPP_FILES := $(wildcard cpp/*/*.cpp cpp/*/*.h)
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint docs benchmark sanitize sanitize-threads packages lowest arm

demo: .venv/built
	$(BIN)/gfnn demo

test: .venv/built
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)

docs: .venv/installed
	$(BIN)/mkdocs build

benchmark: .venv/built
	$(BIN)/pytest benchmarks --benchmark-columns=median,rounds

sanitize: .venv/built
	bash .ci/sanitize address,undefined

sanitize-threads: .venv/built
	bash .ci/sanitize thread

packages: .venv/built
	bash .ci/packages

lowest: .venv/installed
	bash .ci/lowest

arm: .venv/installed
	bash .ci/arm

.venv/installed: requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

.venv/built: .venv/installed CMakeLists.txt pyproject.toml $(CPP_FILES)
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@
