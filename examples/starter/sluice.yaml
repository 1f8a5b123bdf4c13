version: 1
name: starter
zones: reference          # landing, raw, harmonized, distilled, explorative, delivery

users:                    # try them with --as; without it you are admin
  analyst: {roles: [business_user]}

sources:
  customers:
    file: data/customers.csv     # CSV, JSON Lines or Parquet; a path or a glob
    columns:                     # identifier, quasi, sensitive or public
      id: {class: identifier, subject: customer}   # says whose row it is
      name: identifier
      email: identifier
      zip: {class: quasi, type: string}
      born: quasi
      "*": public

pipelines:
  main:
    steps:
      - name: load
        from: customers
        to: raw.customers
        area: protected          # encrypted, and read only with clearance

      - name: release
        sql: select id, zip, channel from raw.customers
        to: delivery.customers   # open, so the gate wants it anonymized and measured
        anonymize:
          k: 5
          columns:
            zip: {prefix: 2}
