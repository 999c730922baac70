name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # The tests need root, namespaces and Debian's own Chromium.
    container:
      image: rust:1.95-trixie
      options: --privileged --init --volume /mnt:/tmp
    steps:
      - run: chmod 1777 /tmp
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The check of compatibility needs the released commit.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run
