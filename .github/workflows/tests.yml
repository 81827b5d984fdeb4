name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# pip prefers the CPU build of torch from here. PyPI's brings several GB of CUDA libraries.
env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: | # The last is the default, and a test runs a worker under the first.
            3.10
            3.11
          cache: pip
      - run: .ci/run
