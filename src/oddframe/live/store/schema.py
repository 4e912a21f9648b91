"""The tables. A store's `user_version` counts the steps that it has had; only ever append one.

New columns go last, and no two tables have the same types in the same order: salvage.py needs both.
"""

STEPS = (
    """
    CREATE TABLE events (
        id TEXT PRIMARY KEY,
        camera TEXT NOT NULL,
        start REAL NOT NULL,
        end REAL NOT NULL,
        ongoing INTEGER NOT NULL,
        peak REAL NOT NULL,
        peak_time REAL NOT NULL,
        reason TEXT NOT NULL,
        raised REAL NOT NULL,
        suppressed TEXT,
        mark TEXT CHECK (mark IN ('normal', 'unusual')),
        picture_bytes INTEGER NOT NULL DEFAULT 0,
        clip_bytes INTEGER NOT NULL DEFAULT 0,
        clip_start REAL,
        boxes BLOB NOT NULL
    );
    CREATE INDEX events_by_time ON events (start, id);
    CREATE INDEX events_by_camera ON events (camera, start, id);
    CREATE TABLE notices (
        id TEXT PRIMARY KEY,
        camera TEXT NOT NULL,
        kind TEXT NOT NULL,
        start REAL NOT NULL,
        end REAL,
        message TEXT NOT NULL,
        raised REAL NOT NULL,
        suppressed TEXT
    );
    CREATE INDEX notices_by_camera ON notices (camera, start);
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        destination TEXT NOT NULL,
        kind TEXT NOT NULL,
        camera TEXT NOT NULL,
        subject TEXT NOT NULL,
        created REAL NOT NULL,
        state TEXT NOT NULL DEFAULT 'pending',
        attempts INTEGER NOT NULL DEFAULT 0,
        settled REAL,
        error TEXT,
        UNIQUE (subject, kind, destination)
    );
    CREATE INDEX outbox_pending ON outbox (destination, id) WHERE state = 'pending';
    CREATE TABLE scores (
        camera TEXT NOT NULL,
        start REAL NOT NULL,
        end REAL NOT NULL,
        offsets_and_scores BLOB NOT NULL
    );
    CREATE INDEX scores_by_camera ON scores (camera, start);
    CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    """,
    """
    ALTER TABLE events ADD kind TEXT NOT NULL DEFAULT '';
    ALTER TABLE events ADD label TEXT NOT NULL DEFAULT '';
    ALTER TABLE events ADD cause TEXT NOT NULL DEFAULT '';
    ALTER TABLE events ADD zone TEXT NOT NULL DEFAULT '';
    ALTER TABLE outbox RENAME TO old_outbox;
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        destination TEXT NOT NULL,
        kind TEXT NOT NULL,
        camera TEXT NOT NULL,
        subject TEXT NOT NULL,
        created REAL NOT NULL,
        state TEXT NOT NULL DEFAULT 'pending',
        attempts INTEGER NOT NULL DEFAULT 0,
        settled REAL,
        error TEXT,
        number INTEGER NOT NULL DEFAULT 1,
        peak REAL,
        reason TEXT,
        lasted_s REAL,
        UNIQUE (subject, kind, destination, number)
    );
    INSERT INTO outbox SELECT old_outbox.*, 1, NULL, NULL, NULL FROM old_outbox;
    DROP TABLE old_outbox;
    CREATE INDEX outbox_pending ON outbox (destination, id) WHERE state = 'pending';
    CREATE INDEX outbox_by_camera ON outbox (camera, created);
    CREATE TABLE sessions (digest TEXT PRIMARY KEY, until REAL NOT NULL);
    CREATE TABLE tracks (
        start REAL NOT NULL,
        end REAL NOT NULL,
        id TEXT NOT NULL UNIQUE,
        camera TEXT NOT NULL,
        kind TEXT NOT NULL,
        boxes BLOB NOT NULL,
        label TEXT NOT NULL,
        appearance BLOB NOT NULL,
        cells INTEGER NOT NULL
    );
    CREATE INDEX tracks_by_end ON tracks (end, camera, start, kind, cells);
    """,
)
