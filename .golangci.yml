version: "2"
run:
  build-tags: [agents, cluster, tools]
linters:
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, nolintlint, revive, testifylint, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    misspell:
      ignore-rules: [biuld, runer, comand, teh, wrtie, comit]
    staticcheck:
      # QF1001 would turn "not (this and that)" into something harder to read.
      checks: [all, -QF1001]
    testifylint:
      disable: [require-error]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
