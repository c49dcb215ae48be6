PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bytecode

# Python compiles the few modules that are used, which is far quicker than pip compiling them all.
unexport PYTHONDONTWRITEBYTECODE

# One stamp for each set of extras, so that a second `make` installs nothing.
.venv/.with-%: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[$*]"
	touch $@
.PRECIOUS: .venv/.with-%

# A sandbox sees our code read-only, and would compile it again for each command.
bytecode:
	$(PYTHON) -m compileall -q app skillratchet worker

demo: .venv/.with-local bytecode
	$(BIN)/skillratchet demo $(ARGS)

test: .venv/.with-test bytecode
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: .venv/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
