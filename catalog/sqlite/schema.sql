-- Edges refer to nodes by ref, which keeps their indexes small.
CREATE TABLE nodes (
    ref      INTEGER PRIMARY KEY,
    kind     TEXT    NOT NULL,
    id       TEXT    NOT NULL,
    revision INTEGER NOT NULL,
    body     BLOB    NOT NULL,
    UNIQUE (kind, id)
) STRICT;

-- Times are microseconds since 1970. A current edge lasts until the largest integer, so that one
-- index range finds the edges of any moment without reading those that ended before it.
CREATE TABLE edges (
    ref    INTEGER PRIMARY KEY,
    owner  TEXT    NOT NULL,
    kind   TEXT    NOT NULL,
    source INTEGER NOT NULL,
    target INTEGER NOT NULL,
    note   TEXT    NOT NULL,
    since  INTEGER NOT NULL,
    until  INTEGER NOT NULL
) STRICT;

CREATE INDEX edges_forward ON edges (source, kind, until);
CREATE INDEX edges_backward ON edges (target, kind, until);
CREATE UNIQUE INDEX edges_current ON edges (owner, source, target, kind, note) WHERE until = 9223372036854775807;
