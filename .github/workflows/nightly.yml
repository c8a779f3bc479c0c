name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  long:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: graphs
            command: ./dev run fuzz --seconds 1800 --isa all --prove-one-in 1 --seed "$GITHUB_RUN_ID"
          - name: libfuzzer
            command: EXACTQ_FUZZ_SECONDS=600 ./dev test fuzz
          - name: properties
            command: RC_PARAMS="seed=$GITHUB_RUN_ID max_success=20000" ./dev test
          - name: verdicts
            command: EXACTQ_VERDICT_FIRST="$GITHUB_RUN_ID" EXACTQ_VERDICT_MODELS=100000 ./dev test
          - name: sanitize
            command: ./dev test sanitize
    name: ${{ matrix.name }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: ${{ matrix.command }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: findings-${{ matrix.name }}
          path: |
            findings/
            build/fuzz/findings/
