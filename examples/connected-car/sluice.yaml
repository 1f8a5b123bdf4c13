# The central lake of two lagoons, which lie in north/ and south/ and take in what cars send.
#
#   export SLUICE_LAKE_TOKEN=$(sluice token create lagoon) && sluice run && sluice serve &
#   sluice -C north send speed data/speed.jsonl && sluice -C north run     (and the same for images, weather and south)
#   sluice query 'from delivery.traffic'
version: 1
name: connected-car

policy:
  enforce: [unmeasured, dominance, overwrite]

users:
  lagoon: {roles: [system]}

sources:
  areas: {file: data/areas.csv}
  # What the lagoons forward as harmonized.fast. Their images and weather need no declaration: they bring their own.
  fast:
    http: true
    columns:
      vehicle: {class: identifier, subject: driver}
      area: quasi
      measured: {class: quasi, type: timestamp}
      kmh: {class: sensitive, type: double}

pipelines:
  traffic:
    steps:
      - {from: areas, to: raw.areas}
      - {from: fast, to: landing.fast, area: protected}

      # Pseudonyms are made here, so a car has the same one whichever lagoon saw it.
      - name: speed ranges
        sql: SELECT vehicle, area, measured, kmh FROM landing.fast
        stream: true
        to: raw.speeds
        area: protected
        anonymize:
          columns: {vehicle: pseudonymize, kmh: {ranges: [30, 50, 80, 120]}}

      - name: traffic by area
        sql: |
          SELECT area, date_trunc('hour', measured) AS measured, count(DISTINCT vehicle) AS vehicles, count(*) AS readings
          FROM raw.speeds
          GROUP BY ALL
        trigger: {after: raw.speeds}
        to: delivery.traffic
        anonymize: {k: 5, max_suppression: 1}
