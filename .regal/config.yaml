rules:
  idiomatic:
    directory-package-mismatch:
      # The rules are one package, in the folder that Go embeds.
      level: ignore
  imports:
    unresolved-reference:
      level: error
      # These come from policies/data.json, which Regal does not read.
      except-paths: [data.settings.*, data.permissions, data.waivers.*]
  performance:
    non-loop-expression:
      level: error
      ignore:
        # Tests read best in the order of their story.
        files: ["*_test.rego"]
    with-outside-test-context:
      level: error
      ignore:
        # The tests' own helpers set the input.
        files: [common_test.rego, outside_test.rego, requests_test.rego, waiver_test.rego, warnings_test.rego]
  style:
    external-reference:
      level: error
      ignore:
        # Their helpers are there to join the fixture with the rules.
        files: [requests_test.rego, waiver_test.rego, warnings_test.rego]
