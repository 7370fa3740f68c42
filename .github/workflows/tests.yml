# The tests of `make test test-slow`, on each system. A test skips if the runner lacks what it needs.
# .ci/run has every check.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      # src/vagus links to the top-level folders. Without this, Git for Windows writes each link as a text file.
      - if: runner.os == 'Windows'
        run: git config --global core.symlinks true
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # The tests look for the programs beside their Python, which on Windows holds only in a virtual environment.
      - name: Install
        env:
          PROGRAMS: ${{ runner.os == 'Windows' && '.venv/Scripts' || '.venv/bin' }}
        run: |
          python -m venv .venv
          "$PROGRAMS/python" -m pip install --quiet --constraint constraints.txt --editable '.[test]'
          (cd tests/node && npm install --loglevel error)
      - name: Test
        env:
          PROGRAMS: ${{ runner.os == 'Windows' && '.venv/Scripts' || '.venv/bin' }}
          # For the tests' own files. The programs that they start do not inherit it.
          PYTHONUTF8: "1"
        run: |
          "$PROGRAMS/pytest" --numprocesses 3 --dist worksteal -m 'not browser'
