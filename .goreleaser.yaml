# goreleaser release --snapshot --clean   builds everything into dist/ and publishes nothing.
version: 2
project_name: detoks

before:
  hooks:
    - rm -rf .tools/manual
    - go run ./internal/manual .tools/manual
    - gzip -9nf -r .tools/manual/man

builds:
  - &build
    id: detoks
    main: ./cmd/detoks
    binary: detoks
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/detoks/detoks/internal/cli.release={{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"
  - <<: *build
    id: detoks-cluster
    main: ./cmd/detoks-cluster
    binary: detoks-cluster

archives:
  - formats: [tar.gz]
    files:
      - LICENSE
      - README.md
      - docs/*
      - {src: .tools/manual/man/*, dst: man, strip_parent: true}
      - {src: .tools/manual/completions/*, dst: completions, strip_parent: true}

nfpms:
  - formats: [deb]
    description: make for requests to coding agents
    maintainer: The detoks authors
    license: MIT
    section: devel
    dependencies: ["git (>= 1:2.38)"]
    contents:
      - {src: .tools/manual/man/*, dst: /usr/share/man/man1/}
      - {src: .tools/manual/completions/detoks.bash, dst: /usr/share/bash-completion/completions/detoks}
      - {src: .tools/manual/completions/detoks.zsh, dst: /usr/share/zsh/vendor-completions/_detoks}
      - {src: .tools/manual/completions/detoks.fish, dst: /usr/share/fish/vendor_completions.d/detoks.fish}
      - {src: LICENSE, dst: /usr/share/doc/detoks/copyright}

release:
  disable: true
