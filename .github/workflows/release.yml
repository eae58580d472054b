name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # The oldest runners, because a program needs the glibc that it was built on.
        include:
          - { runner: ubuntu-22.04, architecture: x86_64 }
          - { runner: ubuntu-22.04-arm, architecture: aarch64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      NAME: the-loop-${{ github.ref_name }}-${{ matrix.architecture }}-linux
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the oldest supported Rust
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal
          rustup default "$rust"
      - run: make deb
      - name: Install the package, and compare its version with the tag
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y ./target/debian/*.deb
          test "$(the-loop --version)" = "the-loop ${GITHUB_REF_NAME#v}"
      - name: Pack the programs alone, for other distributions
        run: |
          .ci/third-party-licenses >LICENSE-THIRD-PARTY
          tar -czf "target/debian/$NAME.tar.gz" LICENSE LICENSE-THIRD-PARTY -C target/dist \
            the-loop the-loop-api the-loop-poller the-loop-gh-webhook the-loop-slack-listener \
            the-loop-cluster
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.architecture }}
          path: target/debian/*
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.deb *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.deb ./*.tar.gz SHA256SUMS
