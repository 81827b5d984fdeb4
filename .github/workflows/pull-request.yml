name: perf gate

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

# pip prefers the CPU build of torch from here. PyPI's brings several GB of CUDA libraries.
env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install --quiet --requirement requirements.txt
      - uses: ./
        with:
          kernels: false # The gate builds each side's own.
