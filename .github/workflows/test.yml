# Checked with actionlint, and never run. Nothing has been tried on macOS or Windows.
name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  THOROUGH: ${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}

defaults:
  run:
    shell: bash

jobs:
  pinned:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11" }
          - { os: macos-latest, python: "3.13" }
          # conftest.py skips lesson 17 here: torchrun needs libuv, which this wheel of torch lacks.
          - { os: windows-latest, python: "3.12" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: ./.github/prepare
      - run: python run.py fetch
      - if: env.THOROUGH == 'false'
        run: python run.py test
      - if: env.THOROUGH == 'true'
        run: python run.py test --all

  colab:
    runs-on: ubuntu-latest
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: ./.github/prepare
      - name: Take the versions that Colab ships today
        if: env.THOROUGH == 'true'
        run: |
          curl --fail --silent --show-error --output "$RUNNER_TEMP/pip-freeze.txt" \
            https://raw.githubusercontent.com/googlecolab/backend-info/main/pip-freeze.txt
          python -m tools.colab.versions "$RUNNER_TEMP/pip-freeze.txt"
          git diff
      - run: python run.py colab

  newest:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: ./.github/prepare
      - name: Install the newest releases that pyproject.toml allows
        run: |
          sed 's/==/>=/' requirements-dev.txt > "$RUNNER_TEMP/tools.txt"
          pip install --editable . nbval --requirement "$RUNNER_TEMP/tools.txt"
      - run: wellfed fetch
      - run: python -m tools.testing --all
