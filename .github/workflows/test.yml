# Untested: none of these jobs has run on GitHub yet.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  UV_TORCH_BACKEND: cpu

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install the servers that the tests use
        run: |
          sudo apt-get update -q
          sudo apt-get install -y -q mosquitto
          micromamba create --yes --prefix "$PWD/.tools" --channel conda-forge mediamtx seaweedfs
          echo "$PWD/.tools/bin" >> "$GITHUB_PATH"
      - run: make test manual-check range-check

  others:
    name: ${{ matrix.os }} (untested)
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    continue-on-error: true # until it has passed once
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Windows'
        run: choco install make --no-progress
      - run: make demo PYTHON=python
      - run: make test PYTHON=python
