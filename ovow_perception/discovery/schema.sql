-- The database of a review folder. A change here needs a new FORMAT in folder.py, and a migration.

CREATE TABLE options (name TEXT PRIMARY KEY, value TEXT NOT NULL);  -- the detector's, as JSON

-- The names that are suggested for groups. Vectors are little-endian float16.
CREATE TABLE words (name TEXT PRIMARY KEY, kind TEXT NOT NULL, vector BLOB NOT NULL);

-- What has been read: one camera's share of one part of a drive, which is known by its content.
-- How segments.py cuts and recognises drives therefore belongs to the format.
CREATE TABLE pieces (drive TEXT, part INTEGER, camera TEXT, PRIMARY KEY (drive, part, camera));

CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,  -- hash of the JPEG
    source TEXT NOT NULL,
    camera TEXT NOT NULL,
    stamp_ns INTEGER,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    jpeg BLOB NOT NULL
);

-- An id is never used twice, so a decision from an outdated page cannot reach another group.
CREATE TABLE groups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'named', 'known', 'background', 'removed')),
    name TEXT,
    precedent INTEGER,  -- a group with a class that this one looked like when it was formed
    -- The rest follows from the group's crops.
    crops INTEGER NOT NULL DEFAULT 0,
    objects INTEGER NOT NULL DEFAULT 0,
    weight REAL NOT NULL DEFAULT 0,
    metres REAL,
    suggestions TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX ranking ON groups (weight DESC, id);
INSERT INTO groups (id, state) VALUES (0, 'removed');

CREATE TABLE crops (
    id INTEGER PRIMARY KEY,
    frame INTEGER NOT NULL REFERENCES frames,
    object INTEGER NOT NULL,  -- shared by the views of one track
    x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL, y2 REAL NOT NULL,
    score REAL NOT NULL,
    nearest TEXT NOT NULL,
    metres REAL,
    weight REAL NOT NULL,  -- its share of its object's nearness
    grp INTEGER REFERENCES groups,  -- NULL until it is grouped
    fit REAL NOT NULL DEFAULT 0  -- how like its group it is
);
CREATE INDEX members ON crops (grp, fit DESC, id);
CREATE TABLE embeddings (crop INTEGER PRIMARY KEY REFERENCES crops, vector BLOB NOT NULL);
CREATE TABLE thumbnails (crop INTEGER PRIMARY KEY REFERENCES crops, jpeg BLOB NOT NULL);

-- Each decision, with the groups and crops that it changed as they were before it.
CREATE TABLE decisions (id INTEGER PRIMARY KEY AUTOINCREMENT, summary TEXT NOT NULL);
CREATE TABLE groups_before (
    decision INTEGER REFERENCES decisions ON DELETE CASCADE,
    grp INTEGER REFERENCES groups,
    state TEXT NOT NULL,
    name TEXT,
    PRIMARY KEY (decision, grp)
);
CREATE TABLE crops_before (
    decision INTEGER REFERENCES decisions ON DELETE CASCADE,
    crop INTEGER REFERENCES crops,
    grp INTEGER NOT NULL,
    PRIMARY KEY (decision, crop)
);
