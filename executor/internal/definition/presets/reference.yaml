# The Zone Reference Model of Giebler et al., in the format of a project's own zones.
version: 1
zones:
  - name: landing
    description: Arrivals, buffered until they are loaded.
    granularity: raw
    schema: any
    syntax: basic transformations
    semantics: unchanged
    modelling: any
    governed: true
    historized: false
    persistent: false
    retention: loaded
    use_case_independent: true
    readers: [admin, engineer, system]
    writers: [admin, engineer, system]
    from: [sources]

  - name: raw
    description: Source data, lossless and with its history.
    granularity: raw
    schema: any
    syntax: basic transformations
    semantics: unchanged
    modelling: any
    governed: true
    historized: true
    persistent: true
    use_case_independent: true
    readers: [admin, steward, engineer, system, data_scientist]
    writers: [admin, engineer, system]
    from: [sources, landing]

  - name: harmonized
    description: Cleansed and integrated data, with its history.
    granularity: raw
    schema: consolidated
    syntax: consolidated
    semantics: unchanged
    modelling: standardized
    governed: true
    historized: true
    persistent: true
    use_case_independent: true
    readers: [admin, steward, engineer, system, data_scientist]
    writers: [admin, engineer, system]
    from: [raw]

  - name: distilled
    description: Aggregated and enriched data, with its history.
    granularity: aggregated
    schema: consolidated, enriched
    syntax: consolidated
    semantics: complex processing
    modelling: standardized
    governed: true
    historized: true
    persistent: true
    use_case_independent: false
    readers: [admin, steward, engineer, system, data_scientist, domain_expert]
    writers: [admin, engineer, system]
    promoters: {data_scientist: [explorative]}
    from: [raw, harmonized, explorative]

  - name: explorative
    description: Experiments, kept until they expire.
    granularity: any
    schema: any
    syntax: any
    semantics: any
    modelling: any
    governed: false
    historized: false
    persistent: false
    retention: 30d
    use_case_independent: false
    readers: [admin, steward, engineer, system, data_scientist]
    writers: [admin, engineer, system, data_scientist]
    from: [sources, raw, harmonized, distilled, delivery]

  - name: delivery
    description: Data prepared for one use each.
    granularity: any
    schema: any
    syntax: any
    semantics: any
    modelling: any
    governed: true
    historized: false
    persistent: true
    use_case_independent: false
    readers: [everyone]
    writers: [admin, engineer, system]
    from: [raw, harmonized, distilled]
    sinks: true
