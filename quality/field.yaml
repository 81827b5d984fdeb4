# What `make field-quality` downloads and gates. field.py says what each field means.
projects:
  graphql-core:
    releases:
      3.3.0: fd3424e88af3f3211931c6ff96350f1cd9069cf0f1a31b9972899e35d39136b5
    tests: tests/benchmarks
    needs: [pytest-asyncio==1.5.0, pytest-timeout==2.4.0]
  attrs:
    releases:
      25.4.0: 16d5969b87f0859ef33a48b35d55ac1be6e42ae49d5e853b597db70c35c57e11
      25.3.0: 75d7cefc7fb576747b2c81b4442d4d4a1ce0900973527c011d1030fd3bf4af1b
      25.2.0: 18a06db706db43ac232cce80443fcd9f2500702059ecf53489e3c5a3f417acaf
      25.1.0: 1c97078a80c814273a76b2a298a932eb681c87415c11dee0a6921de7f1b02c3e
    tests: bench/test_benchmarks.py
    needs: [pytest-codspeed==5.1.0]
    peer: pytest-codspeed # Its tests have a marker and no fixture, which pytest-benchmark skips.
  wcwidth:
    releases:
      0.6.0: cdc4e4262d6ef9a1a57e018384cbeb1208d8abbc64176027e2c2455c81313159
      0.3.0: af1a2fb0b83ef4a7fc0682a4c95ca2576e14d0280bca2a9e67b7dc9f2733e123
      0.2.14: 4d478375d31bc5395a3c55c40ccdf3354688364cd61c4f6adacaa9215d0b3605
    tests: tests/test_benchmarks.py
    needs: [pytest-codspeed==5.1.0, pytest-cov==7.1.0, coverage==7.18.1]
    peer_flags: [--no-cov] # Its configuration turns coverage on.
  pint:
    releases:
      0.25.3: f8f5df6cf65314d74da1ade1bf96f8e3e4d0c41b51577ac53c49e7d44ca5acee
    tests: pint/testsuite/benchmarks/test_30_numpy.py
    needs: [flexcache==0.3, flexparser==0.4]
  zarr:
    releases:
      3.1.6: d95e72cbea4b90e9a70679468b8266400331756232576ae2b43400ac5108d0eb
    tests: tests/benchmarks/test_indexing.py
    needs: [donfig==0.8.1.post1, google-crc32c==1.9.1, numcodecs==0.16.6, pytest-asyncio==1.5.0]

trials:
  - name: graphql-core
    project: graphql-core
    base: 3.3.0
    keyword: >-
      build_schema or execute_basic or execute_introspection or parse_kitchen_sink or test_validate
      or in_parallel
  - name: attrs
    project: attrs
    base: 25.4.0
    keyword: instantiate or test_hash or test_eq_equal
  - name: wcwidth
    project: wcwidth
    base: 0.6.0
    keyword: japanese or iter_sequences or test_wcwidth_wide
  - name: pint
    project: pint
    base: 0.25.3
    keyword: test_build_by_mul or (test_op1 and mid_array)
  - name: zarr
    project: zarr
    base: 3.1.6
    keyword: test_slice_indexing and not latency and not 50 and not 4 and 0 # The small reads.
  # The changelog says that asdict and astuple gained 45% to 270%. Plain values now skip `has`.
  - name: attrs-asdict
    project: attrs
    base: 25.4.0
    head: 25.3.0
    keyword: atomic
    cause: {kind: python, words: "_funcs\\.py"}
  # The changelog says that creating a class gained 30% to 50%, as its methods compile only once.
  - name: attrs-classes
    project: attrs
    base: 25.2.0
    head: 25.1.0
    keyword: create_simple_class and not make_class
    cause: {kind: python, words: "_make\\.py"}
  # The changelog says that wcswidth got faster. Printable ASCII now skips its loop.
  - name: wcwidth-ascii
    project: wcwidth
    base: 0.3.0
    head: 0.2.14
    tests_of: 0.6.0
    keyword: wcswidth and ascii
    cause: {kind: python, words: wcswidth}
