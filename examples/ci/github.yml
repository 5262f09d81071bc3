name: fuzz
on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
  security-events: write # for code scanning
  actions: read # which needs this too in a private repository
jobs:
  fuzz:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # --since needs the history
          submodules: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # Install your Python package's dependencies, or build your harnesses, here.
      - uses: ./tools/fairwing
        with:
          time: ${{ github.event_name == 'pull_request' && '10m' || '2h' }}
          upload-sarif: true
