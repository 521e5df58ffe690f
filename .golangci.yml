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
    - gocritic
    - intrange
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    lll: {line-length: 120, tab-width: 4}
    # Imports point down the floors of docs/architecture.md: no package at or below a floor imports the next one up.
    depguard:
      rules:
        below-values:
          list-mode: lax
          files:
            ["${base-path}/internal/base/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/chat, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/vocab, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/finding, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/grammar, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/cgo, desc: imports point down}
        below-formats:
          list-mode: lax
          files:
            ["${base-path}/internal/base/**", "${base-path}/chat/**", "${base-path}/vocab/**",
             "${base-path}/finding/**", "${base-path}/grammar/**", "${base-path}/cgo/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/internal/format, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/internal/wire, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/internal/verdict, desc: imports point down}
        below-families:
          list-mode: lax
          files:
            ["${base-path}/internal/base/**", "${base-path}/chat/**", "${base-path}/vocab/**",
             "${base-path}/finding/**", "${base-path}/grammar/**", "${base-path}/cgo/**",
             "${base-path}/internal/format/**", "${base-path}/internal/wire/**", "${base-path}/internal/verdict/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/parser, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/family, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/report, desc: imports point down}
        below-models:
          list-mode: lax
          files:
            ["${base-path}/internal/base/**", "${base-path}/chat/**", "${base-path}/vocab/**",
             "${base-path}/finding/**", "${base-path}/grammar/**", "${base-path}/cgo/**",
             "${base-path}/internal/format/**", "${base-path}/internal/wire/**", "${base-path}/internal/verdict/**",
             "${base-path}/parser/**", "${base-path}/family/**", "${base-path}/report/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/model, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/cases, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/internal/controls, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/internal/corpus, desc: imports point down}
        below-replay:
          list-mode: lax
          files:
            ["${base-path}/internal/base/**", "${base-path}/chat/**", "${base-path}/vocab/**",
             "${base-path}/finding/**", "${base-path}/grammar/**", "${base-path}/cgo/**",
             "${base-path}/internal/format/**", "${base-path}/internal/wire/**", "${base-path}/internal/verdict/**",
             "${base-path}/parser/**", "${base-path}/family/**", "${base-path}/report/**", "${base-path}/model/**",
             "${base-path}/cases/**", "${base-path}/internal/controls/**", "${base-path}/internal/corpus/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/replay, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/mutate, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/transcript, desc: imports point down}
        below-front-ends:
          list-mode: lax
          files:
            ["${base-path}/internal/base/**", "${base-path}/chat/**", "${base-path}/vocab/**",
             "${base-path}/finding/**", "${base-path}/grammar/**", "${base-path}/cgo/**",
             "${base-path}/internal/format/**", "${base-path}/internal/wire/**", "${base-path}/internal/verdict/**",
             "${base-path}/parser/**", "${base-path}/family/**", "${base-path}/report/**", "${base-path}/model/**",
             "${base-path}/cases/**", "${base-path}/internal/controls/**", "${base-path}/internal/corpus/**",
             "${base-path}/replay/**", "${base-path}/mutate/**", "${base-path}/transcript/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/internal/bridge, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/frontend, desc: imports point down}
        below-ways-in:
          list-mode: lax
          files:
            ["${base-path}/internal/base/**", "${base-path}/chat/**", "${base-path}/vocab/**",
             "${base-path}/finding/**", "${base-path}/grammar/**", "${base-path}/cgo/**",
             "${base-path}/internal/format/**", "${base-path}/internal/wire/**", "${base-path}/internal/verdict/**",
             "${base-path}/parser/**", "${base-path}/family/**", "${base-path}/report/**", "${base-path}/model/**",
             "${base-path}/cases/**", "${base-path}/internal/controls/**", "${base-path}/internal/corpus/**",
             "${base-path}/replay/**", "${base-path}/mutate/**", "${base-path}/transcript/**",
             "${base-path}/internal/bridge/**", "${base-path}/frontend/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/internal/target, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/internal/server, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/internal/snapshot, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/internal/traffic, desc: imports point down}
        below-top:
          list-mode: lax
          files:
            ["${base-path}/internal/base/**", "${base-path}/chat/**", "${base-path}/vocab/**",
             "${base-path}/finding/**", "${base-path}/grammar/**", "${base-path}/cgo/**",
             "${base-path}/internal/format/**", "${base-path}/internal/wire/**", "${base-path}/internal/verdict/**",
             "${base-path}/parser/**", "${base-path}/family/**", "${base-path}/report/**", "${base-path}/model/**",
             "${base-path}/cases/**", "${base-path}/internal/controls/**", "${base-path}/internal/corpus/**",
             "${base-path}/replay/**", "${base-path}/mutate/**", "${base-path}/transcript/**",
             "${base-path}/internal/bridge/**", "${base-path}/frontend/**",
             "${base-path}/internal/target/**", "${base-path}/internal/server/**", "${base-path}/internal/snapshot/**",
             "${base-path}/internal/traffic/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/check, desc: imports point down}
            - {pkg: github.com/tokenzero/tokenzero/internal/dev, desc: imports point down}
        checks:
          list-mode: lax
          files: ["${base-path}/check/internal/**", "!${base-path}/check/internal/rig/**", "!$test"]
          deny:
            - {pkg: github.com/tokenzero/tokenzero/check/internal/checks, desc: only the list of checks imports a check}
        native:
          list-mode: lax
          files: ["$all", "!${base-path}/cgo/**", "!$test"]
          deny:
            - {pkg: github.com/daulet/tokenizers, desc: only cgo/ touches C}
    gocritic: {disable-all: true, enabled-checks: [initClause, assignOp]}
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
    rules: # What cannot be wrapped: a flag's help, a vendor's prompt, and a test's row of input and output.
      - {linters: [lll], source: 'help:"'}
      - {linters: [lll], path: 'deepseek_text\.go|_test\.go'}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
