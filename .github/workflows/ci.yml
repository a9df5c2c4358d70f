name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    # Vulnerabilities are published between commits too.
    - cron: '17 4 * * 1'

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      # Debian 12 with Go, as root.
      image: golang:1.26-bookworm
      # The tests create namespaces and mounts, and their servers leave children to reap.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      # The workspace belongs to the runner's account, and both git and hpcpool distrust another's files.
      - run: |
          cp -r . /root/hpcpool
          HOME=/root bash /root/hpcpool/.ci/run

  vulnerabilities:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: '1.26'
          check-latest: true
      - run: |
          go install golang.org/x/vuln/cmd/govulncheck@v1.10.0
          govulncheck ./...
          GOOS=windows govulncheck ./...
