version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - usetesting
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - { pattern: '^synctest\.Test$', msg: "use bubble.Test, or the race detector crashes now and then" }
    misspell:
      ignore-rules: [metre, metres]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Examples defer Close as a game would.
      - { path: example_test\.go, linters: [errcheck, gocritic], text: "Close|RemoveAll|exitAfterDefer" }
      # What entity deprecates for games is the library's own machinery.
      - { path: '^(mesh/internal/|mesh/meshtest/.*_test\.go|entity/.*_test\.go)', linters: [staticcheck], text: "SA1019: .*Only the library commits" }
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
