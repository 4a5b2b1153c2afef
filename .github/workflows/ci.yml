name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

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
          apt-get install -y build-essential ca-certificates ocl-icd-opencl-dev rustup
          apt-get install -y -t trixie-backports mesa-opencl-icd
          rustup toolchain install stable --profile minimal
      - run: cargo build --workspace --locked
      - run: .ci/every-rung target/debug --device gpu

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
      - name: Install the OpenCL loader
        run: |
          vcpkg install opencl:x64-windows
          "LIB=$env:VCPKG_INSTALLATION_ROOT\installed\x64-windows\lib" >> $env:GITHUB_ENV
      - run: cargo test --workspace --no-run --locked
