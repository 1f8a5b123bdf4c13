- name: raw.people
  columns:
    - {name: id, type: INTEGER, classes: [identifier], subject: customer, person: 1}
    - {name: email, type: VARCHAR, classes: [identifier], person: 1}
    - {name: zip, type: VARCHAR, classes: [quasi], person: 1}
    - {name: age, type: INTEGER, classes: [quasi], person: 1}
    - {name: illness, type: VARCHAR, classes: [sensitive], person: 1}
    - {name: tier, type: INTEGER, classes: [public], person: 1}
    - {name: drugs, type: "VARCHAR[]", classes: [sensitive], person: 1}
    - {name: home, type: "STRUCT(street VARCHAR, floor INTEGER)", classes: [quasi], person: 1}
- name: raw.orders
  columns:
    - {name: buyer, type: INTEGER, classes: [identifier], subject: customer, person: 1}
    - {name: part, type: INTEGER, classes: [public], person: 1}
    - {name: amount, type: INTEGER, classes: [public], person: 1}
    - {name: placed, type: DATE, classes: [public], person: 1}
    - {name: note, type: VARCHAR, classes: [unclassified], person: 1}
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
- name: raw.invoices
  columns:
    - {name: id, type: INTEGER, classes: [public], key: raw.invoices.id, person: 1}
    - {name: buyer, type: INTEGER, classes: [identifier], subject: customer, person: 1}
    - {name: referrer, type: INTEGER, classes: [identifier], subject: customer, person: 2, mentioned: true}
- name: raw.lines
  columns:
    - {name: invoice, type: INTEGER, classes: [public], key: raw.invoices.id, person: 1}
    - {name: drug, type: INTEGER, classes: [public], refers: raw.drugs.id, person: 1}
    - {name: dose, type: INTEGER, classes: [sensitive], person: 1}
- name: raw.drugs
  columns:
    - {name: id, type: INTEGER, classes: [public], refers: raw.drugs.id, person: 1}
    - {name: cures, type: VARCHAR, classes: [sensitive], person: 1}
