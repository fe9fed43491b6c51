name: Build, test and publish

on:
  pull_request:
  push:
    branches: [main]
    tags: ['v*']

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
        include:
          - { platform: linux-x64-gnu, os: ubuntu-latest, target: x86_64-unknown-linux-gnu, glibc: '.2.28' }
          - { platform: linux-arm64-gnu, os: ubuntu-latest, target: aarch64-unknown-linux-gnu, glibc: '.2.28' }
          - { platform: linux-x64-musl, os: ubuntu-latest, target: x86_64-unknown-linux-musl, flags: '-C target-feature=-crt-static' }
          - { platform: linux-arm64-musl, os: ubuntu-latest, target: aarch64-unknown-linux-musl, flags: '-C target-feature=-crt-static' }
          - { platform: darwin-x64, os: macos-latest, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, os: macos-latest, target: aarch64-apple-darwin }
          - { platform: win32-x64-msvc, os: windows-latest, target: x86_64-pc-windows-msvc, flags: '-C target-feature=+crt-static' }
          - { platform: win32-arm64-msvc, os: windows-latest, target: aarch64-pc-windows-msvc, flags: '-C target-feature=+crt-static' }
    runs-on: ${{ matrix.os }}
    env:
      RUSTFLAGS: ${{ matrix.flags }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" && rustup default 1.95
      - if: runner.os == 'Linux'
        run: pip install ziglang cargo-zigbuild && cargo zigbuild --release --locked --target "$TARGET${{ matrix.glibc }}"
      - if: runner.os != 'Linux'
        run: cargo build --release --locked --target "$TARGET"
      - run: find "target/$TARGET/release" -maxdepth 1 \( -name '*.so' -o -name '*.dylib' -o -name '*.dll' \) -exec cp {} tools-filesystem.${{ matrix.platform }}.node \;
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: '*.node'
          if-no-files-found: error
          overwrite: true

  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24]
        machine:
          - { os: ubuntu-latest, platform: linux-x64-gnu, local: linux-x64 }
          - { os: ubuntu-24.04-arm, platform: linux-arm64-gnu, local: linux-arm64 }
          - { os: macos-latest, platform: darwin-arm64, local: darwin-arm64 }
          - { os: windows-latest, platform: win32-x64-msvc, local: win32-x64 }
    runs-on: ${{ matrix.machine.os }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.machine.platform }}
      - run: node scripts/build.js --shim-only && mv ./*.node dist/tools-filesystem.${{ matrix.machine.local }}.node
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 install ripgrep --version '^15' --locked
      # With this set, a missing ripgrep fails the tests that compare with it, which would otherwise be skipped.
      - run: RIPGREP=rg node scripts/test.js
      - if: matrix.node == 20
        run: cargo +1.95 test --workspace --locked
      - if: matrix.node == 24 && matrix.machine.platform == 'linux-x64-gnu'
        run: node scripts/check-runtimes.js && node scripts/check-prebuilt.js

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          # Trusted publishing needs npm 11.5.1, which the first releases of Node 24 lack.
          node-version: 24
          check-latest: true
      - uses: actions/download-artifact@v4
        with:
          path: target/binaries
          merge-multiple: true
      - run: test "v$(node -p 'require("./package.json").version')" = "$GITHUB_REF_NAME"
      - run: node scripts/build.js --shim-only
      - run: REQUIRE_ALL_PLATFORMS=1 node scripts/stage-release.js target/binaries target/release-packages
      - run: node scripts/publish.js target/release-packages
