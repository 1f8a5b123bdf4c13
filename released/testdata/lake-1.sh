#!/usr/bin/env bash
# The record of how lake-1.tar.gz was written. Its key protects nothing but made-up rows.
set -euo pipefail
archive=$(cd "$(dirname "$0")" && pwd)/lake-1.tar.gz
[ ! -e "$archive" ] || { echo "a released lake is never written again"; exit 1; }
cd "$(mktemp -d)"
export SLUICE_KEY_FILE=$PWD/throw-away.key
mkdir project
cd project
cat >sluice.yaml <<'YAML'
version: 1
name: released
users: {admin: {roles: [admin], clearance: ["*"]}}
tables: {delivery.people: {publish: delta}}
sources:
  people:
    file: people-*.csv
    columns: {id: {class: identifier, subject: person}, email: identifier, zip: {class: quasi, type: string}}
  sensors: {http: true, columns: {seen: {class: public, type: timestamp}, value: {class: public, type: double}}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected, mode: append}
      - {sql: "SELECT id, zip FROM raw.people", to: delivery.people, anonymize: {columns: {id: pseudonymize, zip: {prefix: 2}}}}
      - {from: sensors, to: raw.readings, area: protected}
      - sql: SELECT time_bucket(INTERVAL 1 minute, seen) AS minute, sum(value) AS total FROM raw.readings GROUP BY 1
        to: harmonized.minutes
        stream: true
        window: {time: seen, size: 1m}
YAML
people() {
  echo id,email,zip
  for id in $(seq "$1" "$2"); do printf '%d,p%d@example.org,%d0%03d\n' "$id" "$id" $((1 + id % 2)) "$id"; done
}
as_admin() { sluice --as admin "$@"; }
people 1 12 >people-1.csv
as_admin run
people 13 24 >people-2.csv
printf '%s\n' '{"seen": "2024-01-01 00:00:01", "value": 1}' >messages.jsonl
as_admin send sensors messages.jsonl
as_admin run
as_admin erase --subject person --value 3
as_admin annotate raw.people --description 'Made-up people'
echo 'steps: [{sql: "SELECT count(*) AS n FROM raw.people", to: harmonized.total, area: protected}]' >stored.yaml
as_admin pipeline store stored stored.yaml
printf '%s\n' '{"seen": "2024-01-01 00:00:02", "value": 2}' '{"seen": "2024-01-01 00:05:00", "value": 4}' >messages.jsonl
as_admin send sensors messages.jsonl
tar -czf "$archive" --owner 0 --group 0 -C .. .
