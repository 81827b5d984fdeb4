name: opbench gate
description: Measures a change and its base in turns, and fails if the change is slower or wrong.
branding:
  icon: activity
  color: blue

inputs:
  paths:
    description: >-
      Benchmark files and folders. Quotes group words, and nothing is expanded. By default they are
      looked for in the working directory.
    default: ""
  args:
    description: Further flags of `opbench gate`, such as `--pytest tests/ -k name`, split likewise.
    default: ""
  base:
    description: A branch, tag or commit, or a `dir:` or `python:` side. By default the event decides.
    default: ""
  python:
    description: The interpreter, 3.10 or later, that has your project's dependencies.
    default: python3
  working-directory:
    description: The folder to gate from.
    default: .
  name:
    description: The title of this gate's comment. By default it is the workflow's and the job's.
    default: ""
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  kernels:
    description: Whether to compile opbench.kernels, which only benchmarks that import it need.
    default: "true"
  token:
    description: The token for the comment, and for fetching if the checkout kept none.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: The gate's exit code.
    value: ${{ steps.gate.outputs.exit-code }}
  results:
    description: The folder that holds comparison.json and the HTML page.
    value: ${{ steps.gate.outputs.results }}

# Values reach the scripts only through `env`, so that the shell never reads them as code.
# Python's -I keeps the project's files and PYTHONPATH from hiding opbench's own packages.
# Nested actions are named by commit, since a repository can refuse any that are not.
runs:
  using: composite
  steps:
    - name: Find the job's Python
      id: job
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        if ! "$INPUT_PYTHON" -I -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
          echo "::error title=opbench::The input 'python' must name Python 3.10 or later."
          exit 2
        fi
        "$INPUT_PYTHON" -I -c 'import sys; print("python=" + sys.executable)' >> "$GITHUB_OUTPUT"
        if ! "$INPUT_PYTHON" -I -c 'import ensurepip, tomllib' 2> /dev/null; then
          echo "needs-spare=true" >> "$GITHUB_OUTPUT"
        fi

    # Workers run on 3.10, but opbench itself needs 3.11, and a Python that can make environments.
    # A container mounts that Python away from where it was built, so it cannot find its libpython.
    # The steps that run it say where that is, and the job's environment stays as it is.
    - name: Get a Python for opbench itself
      id: spare
      if: steps.job.outputs.needs-spare == 'true'
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install opbench apart from the job's packages
      id: install
      shell: bash
      env:
        OWN_PYTHON: ${{ steps.spare.outputs.python-path || steps.job.outputs.python }}
        SPARE_PYTHON: ${{ steps.spare.outputs.python-path }}
        # The job's Python could not load kernels that were compiled for the spare one.
        WITH_KERNELS: ${{ steps.job.outputs.needs-spare && 'false' || inputs.kernels }}
      run: |
        if [ -n "$SPARE_PYTHON" ]; then
          export LD_LIBRARY_PATH=${SPARE_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        fi
        python=$("$OWN_PYTHON" -I "$GITHUB_ACTION_PATH/opbench/github/install.py" \
          "$RUNNER_TEMP/opbench" --kernels="$WITH_KERNELS")
        echo "python=$python" >> "$GITHUB_OUTPUT"

    - name: Gate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        OWN_PYTHON: ${{ steps.install.outputs.python }}
        SPARE_PYTHON: ${{ steps.spare.outputs.python-path }}
        INPUT_PYTHON: ${{ steps.job.outputs.python }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_MATRIX: ${{ toJSON(matrix) }}
        OPBENCH_GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        export OPBENCH_CACHE=${OPBENCH_CACHE:-$RUNNER_TEMP/opbench/cache}
        if [ -n "$SPARE_PYTHON" ]; then
          export OPBENCH_JOB_LIBRARY_PATH=$LD_LIBRARY_PATH
          export LD_LIBRARY_PATH=${SPARE_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        fi
        code=0
        "$OWN_PYTHON" -I -X utf8 -m opbench.github gate --results="$RUNNER_TEMP/opbench/gates" \
          --python="$INPUT_PYTHON" --paths="$INPUT_PATHS" --args="$INPUT_ARGS" \
          --base="$INPUT_BASE" --name="$INPUT_NAME" --matrix="$INPUT_MATRIX" || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"

    - name: Upload the HTML page
      id: page
      if: steps.gate.outputs.page != ''
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        path: ${{ steps.gate.outputs.page }}
        archive: false

    - name: Comment on the pull request
      if: inputs.comment != 'false' && steps.gate.outputs.results != ''
      continue-on-error: true
      shell: bash
      env:
        OWN_PYTHON: ${{ steps.install.outputs.python }}
        SPARE_PYTHON: ${{ steps.spare.outputs.python-path }}
        RESULTS: ${{ steps.gate.outputs.results }}
        PAGE_URL: ${{ steps.page.outputs.artifact-url }}
        OPBENCH_GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        if [ -n "$SPARE_PYTHON" ]; then
          export LD_LIBRARY_PATH=${SPARE_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        fi
        "$OWN_PYTHON" -I -X utf8 -m opbench.github comment "$RESULTS" --page-url="$PAGE_URL"

    - name: End with the gate's exit code
      shell: bash
      env:
        EXIT_CODE: ${{ steps.gate.outputs.exit-code }}
      run: exit "$EXIT_CODE"
