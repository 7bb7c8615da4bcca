name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  run:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        command: [scripts/check, scripts/test]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Each script installs what it needs.
      - run: ${{ matrix.command }}
