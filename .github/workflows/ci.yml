name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # ThreadSanitizer turns off address randomization, which the default profile forbids.
      options: --security-opt seccomp=unconfined
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command:
          - .ci/run
          - ./dev test tsan
          - ./dev test gcc && ./dev run --version && .ci/compare-compilers build/gcc/bin/exactq build/release/bin/exactq
    name: ${{ matrix.command }}
    steps:
      # Without git, the checkout is no repository, and the linters find no files.
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: ${{ matrix.command }}
