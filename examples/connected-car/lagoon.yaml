# A lagoon: it keeps all that cars send, answers queries itself, and forwards what the lake wants.
version: 1

lagoon:
  lake: http://127.0.0.1:8420
  forward: [harmonized.fast, raw.images, raw.weather]
  fetch: {raw.areas: raw.areas}

policy:
  enforce: [unmeasured, dominance, overwrite]

sources:
  speed:
    http: true
    columns:
      vehicle: {class: identifier, subject: driver}
      area: quasi
      measured: {class: quasi, type: timestamp}
      kmh: {class: sensitive, type: double}
  images:
    http: true
    columns:
      vehicle: {class: identifier, subject: driver}
      measured: {class: quasi, type: timestamp}
      image: {class: identifier, type: blob}
  weather:
    http: true
    columns: {area: public, measured: {type: timestamp}, celsius: {type: double}}

pipelines:
  cars:
    steps:
      - {from: speed, to: raw.speed, area: protected}
      - {name: moving, sql: "SELECT vehicle, area, measured, kmh FROM raw.speed WHERE kmh > 0", stream: true, to: harmonized.moving, area: protected}
      - {name: fast, sql: "FROM harmonized.moving WHERE kmh > 30", stream: true, to: harmonized.fast, area: protected}
      - {from: images, to: raw.images, area: protected}
      - {from: weather, to: raw.weather}
