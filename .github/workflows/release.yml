# A tag such as v0.1.0 makes a draft release with the binaries, the interpreters and the packages.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  binary:
    strategy:
      matrix:
        # The oldest systems on offer, because a binary needs a C library at least as new as its builder's.
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - run: rustup toolchain install 1.95 --profile minimal --target wasm32-wasip2 && rustup default 1.95
      - run: cargo build --release --locked --features temporal
        env: { CARGO_PROFILE_RELEASE_STRIP: "true" }
      - name: Check the binary
        run: |
          test "$(target/release/stepwell --version)" = "stepwell ${GITHUB_REF_NAME#v}"
          target/release/stepwell run steps/terraform-check --build --ephemeral
      - run: scripts/archive target/release/stepwell dist
      - name: Build the interpreters, which fit every platform
        if: runner.arch == 'X64'
        run: for language in python js; do target/release/stepwell setup "$language" --to dist; done
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.runner }}", path: dist }

  packages:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false, fetch-depth: 0 }
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/try-install
      - run: scripts/package dist
      - uses: actions/upload-artifact@v4
        with: { name: packages, path: dist }

  draft:
    needs: [binary, packages]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { path: dist, merge-multiple: true }
      - run: cd dist && sha256sum -- * >../SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." SHA256SUMS dist/*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
