name: perf gate

on:
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      # The checkout is the pull request merged into its target, whose tip is the first parent.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: make install
      - run: make --silent gate BASE=HEAD^1 ARGS="--format markdown" | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash # which sets pipefail, so that the gate's exit code counts
