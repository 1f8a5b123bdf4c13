# The zones of Ben Sharma's "Architecting Data Lakes".
version: 1
zones:
  - name: landing
    description: The transient landing zone, in which arrivals are checked.
    granularity: raw
    schema: any
    modelling: any
    historized: false
    persistent: false
    retention: loaded
    use_case_independent: true
    readers: [admin, engineer, system]
    from: [sources]

  - name: raw
    description: Source data in its original form.
    granularity: raw
    schema: any
    modelling: any
    use_case_independent: true
    readers: [admin, steward, engineer, system, data_scientist]
    from: [sources, landing]

  - name: trusted
    description: Validated and cleansed data, the single version of the truth.
    granularity: raw
    schema: consolidated
    modelling: standardized
    use_case_independent: true
    readers: [admin, steward, engineer, system, data_scientist, domain_expert]
    from: [raw]

  - name: refined
    description: Data that is shaped for a line of business.
    granularity: aggregated
    schema: any
    modelling: any
    historized: false
    readers: [everyone]
    from: [trusted, sandbox]
    promoters: {data_scientist: [sandbox]}
    sinks: true

  - name: sandbox
    description: Experiments.
    granularity: any
    schema: any
    modelling: any
    governed: false
    historized: false
    persistent: false
    retention: 30d
    readers: [admin, steward, engineer, system, data_scientist]
    writers: [admin, engineer, system, data_scientist]
    from: [sources, raw, trusted, refined]
