PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

# One stamp for each set of extras, so that a second `make` installs nothing.
.venv/.with-%: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
.PRECIOUS: .venv/.with-%

demo: .venv/.with-local
	$(BIN)/skillratchet demo $(ARGS)

test: .venv/.with-dev
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: .venv/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
