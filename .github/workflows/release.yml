# Builds a wheel and a plain binary for each system, and tries both. A tag such as v0.1.0 also makes a
# draft of a release with them. Nothing is uploaded to PyPI or crates.io.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: python -m venv .venv && scripts/wheel

      - name: Build the binary for glibc 2.28
        if: runner.os == 'Linux'
        env:
          LOOPCAST_PRELOAD_LINKER: ${{ github.workspace }}/scripts/link-old-glibc
        run: cargo rustc --locked --release --bin loopcast -- -C "linker=$LOOPCAST_PRELOAD_LINKER"
      - name: Build the binary
        if: runner.os != 'Linux'
        run: cargo build --locked --release

      - name: Pack both
        env:
          BINARY: loopcast${{ runner.os == 'Windows' && '.exe' || '' }}
        run: |
          mkdir dist
          cp target/wheels/*.whl dist
          tar -czf "dist/loopcast-$(rustc --print host-tuple).tar.gz" LICENSE-* -C target/release "$BINARY"

      - name: Try both
        run: |
          mkdir trial && cd trial
          tar -xzf ../dist/*.tar.gz
          ./loopcast pipeline --scenarios 400 --epochs 5 --out by-binary
          python -m pip install ../dist/*.whl
          python -m loopcast pipeline --scenarios 400 --epochs 5 --out by-wheel
          python -X utf8 -c 'import loopcast; print(loopcast.evaluate("by-binary/dataset", "by-wheel/model"))'

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
