version: "2"

run:
  build-tags: [peers, peers_full, scoreboard, fired]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    # Imports point down the table in docs/architecture.md.
    depguard:
      rules:
        values-and-formats:
          list-mode: lax
          files: ["${base-path}/chat/**", "${base-path}/vocab/**", "${base-path}/finding/**", "${base-path}/grammar/**", "${base-path}/parser/**", "${base-path}/family/**", "${base-path}/report/**", "${base-path}/cgo/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/model, desc: formats know no model or front end}
            - {pkg: github.com/tokenzero/tokenzero/cases, desc: formats know no model or front end}
            - {pkg: github.com/tokenzero/tokenzero/replay, desc: formats know no model or front end}
            - {pkg: github.com/tokenzero/tokenzero/frontend, desc: formats know no model or front end}
            - {pkg: github.com/tokenzero/tokenzero/engine, desc: formats know no model or front end}
            - {pkg: github.com/tokenzero/tokenzero/serve, desc: formats know no model or front end}
            - {pkg: github.com/tokenzero/tokenzero/check, desc: formats know no model or front end}
            - {pkg: github.com/tokenzero/tokenzero/mutate, desc: formats know no model or front end}
            - {pkg: github.com/tokenzero/tokenzero/transcript, desc: formats know no model or front end}
        models-and-replay:
          list-mode: lax
          files: ["${base-path}/model/**", "${base-path}/cases/**", "${base-path}/replay/**", "${base-path}/mutate/**", "${base-path}/transcript/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/frontend, desc: replay needs no front end}
            - {pkg: github.com/tokenzero/tokenzero/engine, desc: replay needs no front end}
            - {pkg: github.com/tokenzero/tokenzero/serve, desc: replay needs no front end}
            - {pkg: github.com/tokenzero/tokenzero/check, desc: replay needs no front end}
            - {pkg: github.com/tokenzero/tokenzero/report, desc: replay needs no front end}
        front-ends:
          list-mode: lax
          files: ["${base-path}/frontend/**", "${base-path}/engine/**", "${base-path}/internal/**", "!${base-path}/internal/dev/bench/**", "!${base-path}/internal/dev/peers/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/serve, desc: a front end knows nothing of what tests or serves it}
            - {pkg: github.com/tokenzero/tokenzero/check, desc: a front end knows nothing of what tests or serves it}
            - {pkg: github.com/tokenzero/tokenzero/mutate, desc: a front end knows nothing of what tests or serves it}
        check:
          list-mode: lax
          files: ["${base-path}/check/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/serve, desc: the checks do not depend on our server}
            - {pkg: net/http/httptest, desc: the checks do not depend on our server}
        parts-of-check:
          list-mode: lax
          files: ["${base-path}/check/internal/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/check/internal/roundtrip, desc: only the table of checks imports a check}
            - {pkg: github.com/tokenzero/tokenzero/check/internal/reasoning, desc: only the table of checks imports a check}
            - {pkg: github.com/tokenzero/tokenzero/check/internal/prompt, desc: only the table of checks imports a check}
            - {pkg: github.com/tokenzero/tokenzero/check/internal/sample, desc: only the table of checks imports a check}
            - {pkg: github.com/tokenzero/tokenzero/check/internal/toolschema, desc: only the table of checks imports a check}
            - {pkg: github.com/tokenzero/tokenzero/check/internal/stop, desc: only the table of checks imports a check}
            - {pkg: github.com/tokenzero/tokenzero/check/internal/routes, desc: only the table of checks imports a check}
        native:
          list-mode: lax
          files: ["$all", "!${base-path}/cgo/**", "!$test"]
          deny:
            - {pkg: github.com/daulet/tokenizers, desc: only cgo/ touches C}
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
