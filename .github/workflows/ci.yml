name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  lint-and-test:
    runs-on: ubuntu-24.04
    container:
      # scripts/setup installs Debian 12's packages.
      image: debian:12
      # The tests mount file systems, run containers, start Slurm on loopback and kill processes.
      options: --privileged --init --hostname localhost
    steps:
      # Without git, the checkout would be a plain folder, and the linters could not list its files.
      - name: Install git
        run: |
          apt-get update -qq
          apt-get install -qq --yes --no-install-recommends ca-certificates git
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: .ci/run
