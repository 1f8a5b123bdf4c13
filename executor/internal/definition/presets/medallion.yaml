# The medallion architecture.
version: 1
zones:
  - name: bronze
    description: Source data as it arrived, with its history.
    granularity: raw
    schema: any
    syntax: basic transformations
    semantics: unchanged
    modelling: any
    use_case_independent: true
    readers: [admin, steward, engineer, system, data_scientist]
    from: [sources]

  - name: silver
    description: Cleansed and integrated data.
    granularity: raw
    schema: consolidated
    syntax: consolidated
    semantics: unchanged
    modelling: standardized
    use_case_independent: true
    readers: [admin, steward, engineer, system, data_scientist, domain_expert]
    from: [bronze]

  - name: gold
    description: Data for one use each.
    granularity: aggregated
    schema: any
    syntax: any
    semantics: enriched
    modelling: dimensional
    historized: false
    readers: [everyone]
    from: [silver]
    sinks: true
