name: nightly perf gate

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Accept the current commit as the baseline
        type: boolean
        default: false

permissions:
  contents: read

concurrency: nightly

# pip prefers the CPU build of torch from here. PyPI's brings several GB of CUDA libraries.
env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache/restore@v6
        with:
          path: results/nightly
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-
      # GitHub may drop the cache. That must fail, or whatever regressed would become the baseline.
      - run: make ${{ inputs.accept && 'accept' || 'nightly ARGS=--require-baseline' }}
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() }}
        with:
          path: results/nightly
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: history-${{ github.run_attempt }}
          path: results/nightly
