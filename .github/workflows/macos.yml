name: macOS
on: [push, pull_request, workflow_dispatch]
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # scripts/setup installs Temporal's CLI with micromamba.
      - run: brew install micromamba git-lfs
      - name: Put the runner's Chrome where the tests look for a browser
        run: |
          mkdir "$RUNNER_TEMP/bin"
          printf '#!/bin/sh\nexec "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" "$@"\n' \
            >"$RUNNER_TEMP/bin/google-chrome"
          chmod +x "$RUNNER_TEMP/bin/google-chrome"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      # The runner sets CI, so a test that would skip fails instead. The sandbox needs Linux.
      - run: scripts/test --ignore tests/sandbox --ignore tests/web/test_firefox.py
