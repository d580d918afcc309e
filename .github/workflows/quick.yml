# The install and the quick tests, on three systems. This workflow has never been run.
name: quick
on: [push, pull_request]
permissions:
  contents: read
jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      QUICK: tests/test_bootstrap.py tests/backend/safety tests/backend/server tests/shared/routines
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - if: runner.os == 'Linux'
        name: Let the downloaded Chromium start its sandbox
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os != 'Windows'
        run: scripts/start demo --no-train && scripts/test $QUICK
      - if: runner.os == 'Windows'
        shell: cmd
        run: call scripts\start demo --no-train && call scripts\test %QUICK%
