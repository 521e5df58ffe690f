# Builds the tarball and the wheel of each platform, and keeps them with the run. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the tag gives the version
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Build the tarball and the wheel, and try them outside the checkout
        run: .ci/outside.sh
      - uses: actions/upload-artifact@v4
        with:
          name: tokenzero-${{ matrix.os }}
          path: dist/*
          if-no-files-found: error
