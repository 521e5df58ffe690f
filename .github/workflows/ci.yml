name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 3 * * 1" # the wide grids, each week

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Cache the native libraries and the linters
        uses: actions/cache@v4
        with:
          path: ~/.cache/tokenzero-build
          key: native-${{ matrix.os }}-${{ hashFiles('scripts/build-*.sh', 'scripts/lint.sh', 'go.mod', 'cgo/xgrammar/shim/*', 'cgo/rust/**') }}
          restore-keys: native-${{ matrix.os }}-
      - run: make replay
      - run: make test
        env:
          TOKENZERO_FULL: ${{ github.event_name == 'schedule' && '1' || '' }}
      - run: make lint
        if: matrix.os == 'ubuntu-24.04'
