# Two agents edit at the same time. If the tests then fail, a third repairs them.
notes: [Keep the public API as it is.]
tasks:
  - {id: flag, text: Add a --quiet flag, check: go build ./...}
  - {id: docs, text: Describe the --quiet flag in README.md}
  - {id: test, run: go test ./..., depends_on: [flag]}
  - {id: fix, text: Fix what fails, repairs: test}
