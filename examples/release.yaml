# Commands only. The checks overlap, and publishing waits for you.
tasks:
  - {id: vet, run: go vet ./...}
  - {id: test, run: go test ./..., retries: 1, timeout: 10m}
  - {id: build, run: go build ./..., depends_on: [vet, test]}
  - {id: publish, run: git push --follow-tags, depends_on: [build], approval: true}
