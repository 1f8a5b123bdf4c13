version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, lll, misspell, nilerr, nolintlint, rowserrcheck, unconvert, unparam, wastedassign]
  settings:
    # The layers of docs/architecture.md. Where a package is both allowed and denied, the longer match holds.
    depguard:
      rules:
        parts:
          files: ["**/executor/internal/**", "!$test", "!**/projecttest/**"]
          deny:
            - {pkg: github.com/sluice-data/sluice/executor$, desc: a part is handed what it needs and never the project}
            - {pkg: github.com/sluice-data/sluice/internal/service, desc: the service calls the parts through its own interfaces}
            - {pkg: github.com/sluice-data/sluice/api, desc: the API calls the executor and not the other way round}
        leaves:
          list-mode: lax
          files:
            - "**/executor/internal/{connector,definition,engine,onboard,personal}/**"
            - "**/executor/internal/{lake,overview,recovery,scan}/*/*.go"
            - "!$test"
          deny: &unlisted
            - pkg: github.com/sluice-data/sluice/executor/internal/
              desc: it is not in a layer below this one; take a function or an interface, and wire it in the executor
          allow:
            - &connectors github.com/sluice-data/sluice/executor/internal/connector/
            - &definition github.com/sluice-data/sluice/executor/internal/definition
            - &engine github.com/sluice-data/sluice/executor/internal/engine
            - &personal github.com/sluice-data/sluice/executor/internal/personal/
            - &files github.com/sluice-data/sluice/executor/internal/lake/
        lake:
          list-mode: lax
          files: ["**/executor/internal/lake/*.go", "!$test"]
          deny: *unlisted
          allow: [*connectors, *definition, *engine, *personal, *files]
        query:
          list-mode: lax
          files: ["**/executor/internal/query/**", "!$test"]
          deny: *unlisted
          allow: [*connectors, *definition, *engine, *personal, &lake github.com/sluice-data/sluice/executor/internal/lake]
        step:
          list-mode: lax
          files: ["**/executor/internal/step/**", "!$test"]
          deny: *unlisted
          allow: [*connectors, *definition, *engine, *personal, *lake, &query github.com/sluice-data/sluice/executor/internal/query]
        upkeep:
          list-mode: lax
          files: ["**/executor/internal/{labels,lifecycle,maintain,overview,recovery,scan}/*.go", "!$test"]
          deny: *unlisted
          allow:
            - *connectors
            - *definition
            - *engine
            - *personal
            - *lake
            - *query
            - github.com/sluice-data/sluice/executor/internal/overview/
            - github.com/sluice-data/sluice/executor/internal/recovery/
            - github.com/sluice-data/sluice/executor/internal/scan/
        sources-and-runner:
          list-mode: lax
          files: ["**/executor/internal/{load,streaming,runner}/**", "!$test"]
          deny: *unlisted
          allow: [*connectors, *definition, *engine, *personal, *lake, *query, &step github.com/sluice-data/sluice/executor/internal/step]
        above-the-runner:
          list-mode: lax
          files: ["**/executor/internal/{lagoon,privacy,registry,review,steptest,upgrade}/**", "!$test"]
          deny: *unlisted
          allow: [*connectors, *definition, *engine, *personal, *lake, *query, *step, github.com/sluice-data/sluice/executor/internal/runner]
        measure:
          files: ["**/executor/internal/personal/measure/**", "!$test"]
          deny:
            - pkg: github.com/sluice-data/sluice/executor/internal/personal/anonymize
              desc: a release is measured by code apart from the code that made it
        below-the-executor:
          files: ["**/{catalog,lineage,policy,policies}/**", "**/internal/service/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-data/sluice/executor, desc: imports point from the executor to these packages}
            - {pkg: github.com/sluice-data/sluice/api, desc: imports point from the API to these packages}
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # The defaults, and that a package has a comment, and that a comment starts with the name that it describes.
      checks: [all, -ST1003, -ST1016]
  exclusions:
    rules:
      # Neither a struct tag nor a test's SQL and YAML can be wrapped. The formatter wraps the code around them.
      - {source: '`(json|query):".*`$', linters: [lll]}
      - {path: _test\.go|/projecttest/, linters: [lll]}
      # Its cases misspell on purpose.
      - {path: definition/problems_test\.go, linters: [misspell]}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofumpt, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
      chain-split-dots: false
