package projecttest

import (
	"fmt"
)

// AppendEvents is a definition that appends the files in/*.csv to raw.events.
const AppendEvents = `
sources: {events: {file: "in/*.csv"}}
pipelines: {main: {steps: [{from: events, to: raw.events, mode: append}]}}
`

// People is a definition that loads people.csv, with a subject, quasi-identifiers and a sensitive column, into
// raw.people. More steps may follow.
const People = `
sources:
  people:
    file: people.csv
    columns:
      id: {class: identifier, subject: person, type: integer}
      zip: {class: quasi, type: string}
      age: {class: quasi, type: integer}
      born: {class: quasi, type: date}
      illness: {class: sensitive, type: string}
      "*": public
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
`

// Readings is a definition that streams the messages of the source sensors through landing.readings into raw.readings.
// More steps may follow.
const Readings = `
sources:
  sensors:
    http: true
    columns:
      owner: {class: identifier, subject: customer}
      area: quasi
      seen: {class: public, type: timestamp}
      value: {class: public, type: double}
pipelines:
  live:
    steps:
      - {from: sensors, to: landing.readings, area: protected}
      - {sql: "FROM landing.readings", stream: true, to: raw.readings, area: protected}
`

// Reading returns a message for Readings, from the area north. Its time is some seconds after a fixed, whole minute.
func Reading(who string, second int, value float64) string {
	return fmt.Sprintf(`{"owner": %q, "area": "north", "seen": %d, "value": "%v"}`, who, 1_700_000_040+second, value)
}

// Numbers is the start of a definition with the source nums, of the files nums*.csv. Its steps are to follow.
const Numbers = `
sources:
  nums: {file: nums*.csv}
pipelines:
  main:
    steps:
`
