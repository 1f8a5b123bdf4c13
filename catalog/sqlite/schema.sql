-- Edges refer to nodes by ref, which keeps their indexes small.
CREATE TABLE nodes (
    ref      INTEGER PRIMARY KEY,
    kind     TEXT    NOT NULL,
    id       TEXT    NOT NULL,
    revision INTEGER NOT NULL,
    words    TEXT    NOT NULL,
    body     BLOB    NOT NULL,
    UNIQUE (kind, id)
) STRICT;

-- Not FTS4, which reads every entry of a common word, nor FTS5, which would need a build tag.
CREATE TABLE word_index (
    word TEXT    NOT NULL,
    ref  INTEGER NOT NULL,
    PRIMARY KEY (word, ref)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER index_new AFTER INSERT ON nodes WHEN new.words <> '' BEGIN
    INSERT INTO word_index SELECT DISTINCT value, new.ref FROM json_each('[' || replace(json_quote(new.words), ' ', '","') || ']');
END;
CREATE TRIGGER unindex_changed BEFORE UPDATE ON nodes WHEN old.words NOT IN ('', new.words) BEGIN
    DELETE FROM word_index WHERE ref = old.ref AND word IN (SELECT value FROM json_each('[' || replace(json_quote(old.words), ' ', '","') || ']'));
END;
CREATE TRIGGER index_changed AFTER UPDATE ON nodes WHEN new.words NOT IN ('', old.words) BEGIN
    INSERT INTO word_index SELECT DISTINCT value, new.ref FROM json_each('[' || replace(json_quote(new.words), ' ', '","') || ']');
END;
CREATE TRIGGER unindex_deleted BEFORE DELETE ON nodes WHEN old.words <> '' BEGIN
    DELETE FROM word_index WHERE ref = old.ref AND word IN (SELECT value FROM json_each('[' || replace(json_quote(old.words), ' ', '","') || ']'));
END;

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
