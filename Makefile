# Needs only Python 3.11 or newer, git and make.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# The tests often wait, so three keep two cores busy.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist worksteal
# The tests start hundreds of processes, and each would compile vagus anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run serve test test-slow test-browser test-apps test-agents lint reference

run: .venv/product
	$(BIN)/vagus demo

serve: .venv/product
	$(BIN)/vagus serve

test: .venv/tests
	$(PYTEST) -m 'not browser and not slow'

# Kills, floods, broken disks and installs.
test-slow: .venv/tests
	$(PYTEST) -m slow

# The page script, the dashboard and the demo in Chromium.
test-browser: .venv/tests
	$(PYTEST) -m browser

# The check against real dev servers and tools. Needs a browser, Go, cargo, pwsh, actionlint,
# and `npm install --prefix tests/node`.
test-apps: .venv/tests
	$(PYTEST) tests/real_apps

# The makers' own agents against a scripted model. Needs Linux, npm, and the right to make a network namespace.
test-agents: .venv/tests
	$(PYTEST) tests/real_agents

lint: .venv/linters
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the parts of the docs that come from the code.
reference: .venv/product
	$(BIN)/python -m tests.support.reference

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[test]'
	touch $@

# mypy reads the types of the semantic extra's packages too.
.venv/linters: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[lint,semantic]'
	touch $@
