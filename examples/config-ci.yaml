name: brAIn
on: [push, pull_request]
permissions:
  contents: read
jobs:
  audit:
    runs-on: ubuntu-24.04
    container: rust:1.95
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked --git "$BRAIN_REPOSITORY" brain-cli
        env:
          BRAIN_REPOSITORY: ${{ vars.BRAIN_REPOSITORY }}
      - run: brain audit --house . --settings brain.yaml --baseline baseline.json
      - run: brain test cases.yaml --house . --settings brain.yaml
