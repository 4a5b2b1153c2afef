name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      # Warnings are denied, and each new Rust brings new ones, so this version is raised by hand.
      - run: |
          rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt
          rustup default 1.95.0
      - run: .ci/run

  full:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      # These tests refuse a warning in a new project, so the version is that of the job above.
      - run: |
          rustup toolchain install 1.95.0 --profile minimal --component rustfmt
          rustup default 1.95.0
      - run: .ci/install
      - run: sudo apt-get install -y default-jdk-headless gdal-bin libij-java libtiff-tools
      - run: cargo xtask test --full --install-deps

  dependencies:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: cargo install cargo-deny@0.19.0 --locked
      - run: cargo deny check --config .github/deny.toml

  # Mesa's rusticl runs on the CPU here, but reports a GPU, so the samples take their GPU paths.
  rusticl:
    runs-on: ubuntu-24.04
    container: debian:trixie-backports
    timeout-minutes: 30
    env:
      RUSTICL_ENABLE: llvmpipe
      RUSTICL_DEVICE_TYPE: gpu
    steps:
      - uses: actions/checkout@v4
      - run: |
          apt-get update
          apt-get install -y build-essential ca-certificates rustup
          apt-get install -y -t trixie-backports mesa-opencl-icd
          rustup toolchain install stable --profile minimal
          rustup default stable
      - run: cargo build --workspace --locked
      - run: .ci/every-rung target/debug --device gpu

  # The README's first two commands, on a bare system that has no Oclgrind.
  debian-13:
    runs-on: ubuntu-24.04
    container: debian:trixie
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: |
          apt-get update
          apt-get install -y build-essential ca-certificates rustup
          rustup toolchain install stable --profile minimal
          rustup default stable
      - run: cargo xtask run-all --install-deps
      - run: cargo xtask test --install-deps

  oldest-rust:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.89 --profile minimal
      - run: cargo +1.89 check --workspace --locked

  # These two runners have no OpenCL device, so they only build.
  macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --workspace --no-run --locked

  windows:
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --workspace --no-run --locked
