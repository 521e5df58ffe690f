name: CI

on:
  push:
    branches: [main]
  pull_request:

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
        with:
          fetch-depth: 0 # make compat reads the latest release
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Cache the native build
        uses: actions/cache@v4
        with:
          path: build
          key: native-${{ matrix.os }}-${{ hashFiles('scripts/build-*.sh', 'scripts/lint.sh', 'cgo/xgrammar/shim/*', 'cgo/rust/**') }}
          restore-keys: native-${{ matrix.os }}-
      - run: make replay
      - run: make test
      - run: make compat lint
        if: matrix.os == 'ubuntu-24.04'
