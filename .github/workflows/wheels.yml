name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    name: Wheel for ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: manylinux_x86_64, runner: ubuntu-24.04 }
          - { platform: manylinux_aarch64, runner: ubuntu-24.04-arm }
          - { platform: macosx_arm64, runner: macos-15 }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Build the wheel, install it and run the demo
        run: |
          python -m pip install 'cibuildwheel>=3,<4'
          python -m cibuildwheel --output-dir dist
        env:
          # The module uses the stable ABI, so one wheel serves Python 3.10 and later.
          CIBW_BUILD: cp310-${{ matrix.platform }}
          # rustup downloads the version in rust-toolchain.toml when the build first runs it.
          CIBW_BEFORE_ALL_LINUX: >-
            curl --proto '=https' --fail --silent --show-error https://sh.rustup.rs
            | sh -s -- -y --default-toolchain none
          CIBW_TEST_COMMAND: davy demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/*.whl
          if-no-files-found: error

  release:
    name: Attach the wheels to a draft release
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/*.whl --draft --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
