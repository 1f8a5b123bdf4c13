- name: raw.people
  columns:
    - {name: id, type: INTEGER, classes: [identifier], subject: customer}
    - {name: email, type: VARCHAR, classes: [identifier]}
    - {name: zip, type: VARCHAR, classes: [quasi]}
    - {name: age, type: INTEGER, classes: [quasi]}
    - {name: illness, type: VARCHAR, classes: [sensitive]}
    - {name: tier, type: INTEGER, classes: [public]}
    - {name: drugs, type: "VARCHAR[]", classes: [sensitive]}
    - {name: home, type: "STRUCT(street VARCHAR, floor INTEGER)", classes: [quasi]}
- name: raw.orders
  columns:
    - {name: buyer, type: INTEGER, classes: [identifier], subject: customer}
    - {name: part, type: INTEGER, classes: [public]}
    - {name: amount, type: INTEGER, classes: [public]}
    - {name: placed, type: DATE, classes: [public]}
    - {name: note, type: VARCHAR, classes: [unclassified]}
- name: raw.places
  columns:
    - {name: zip, type: VARCHAR, classes: [public]}
    - {name: city, type: VARCHAR, classes: [public]}
- name: raw.parts
  columns:
    - {name: id, type: INTEGER, classes: [public]}
    - {name: parent, type: INTEGER, classes: [public]}
    - {name: name, type: VARCHAR, classes: [public]}
    - {name: weight, type: INTEGER, classes: [public]}
    - {name: sizes, type: "INTEGER[]", classes: [public]}
