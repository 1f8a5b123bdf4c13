- name: rowid
  sql: select rowid from raw.people
  refused: virtual column
- name: rowid in a filter
  sql: select tier from raw.people where rowid < 3
  refused: virtual column
- name: rowid in a subquery
  sql: select (select max(weight) from raw.parts where id = p.rowid) from raw.people p
  refused: virtual column
- name: a table function
  sql: select * from duckdb_settings()
  refused: duckdb_settings reaches past the catalog
