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

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache/restore@v4
        with:
          path: results/nightly
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-
      # GitHub may drop the cache. That must fail, or whatever regressed would become the baseline.
      - run: make ${{ inputs.accept && 'accept' || 'nightly ARGS=--require-baseline' }}
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: results/nightly
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: history-${{ github.run_attempt }}
          path: results/nightly
