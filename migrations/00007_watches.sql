-- +goose Up

-- A release that knows no watches would cancel a mirror without closing its row. It
-- would also drop the mirror's state, so this check refuses all that it writes to one.
ALTER TABLE orders ADD watch text COLLATE "C";
ALTER TABLE orders ADD CONSTRAINT mirrors_need_a_release_that_knows_watches CHECK (watch IS NULL OR state->'mirror' IS NOT NULL) NOT VALID;

-- What the passes and the report search for, written with each change of a mirror.
CREATE TABLE mirrors (
    order_id       text COLLATE "C" PRIMARY KEY REFERENCES orders ON DELETE CASCADE,
    watch          text COLLATE "C" NOT NULL,
    shop_table     text NOT NULL,
    row_key        text NOT NULL,
    digest         text NOT NULL,
    version        integer NOT NULL,
    left_at        timestamptz,                    -- NULL while the row is open
    intent_at      timestamptz,                    -- set while the row is to be closed
    close_at       timestamptz,                    -- the next try; NULL when out of attempts
    unsure         boolean NOT NULL DEFAULT false, -- a try began, and how it ended is not known
    failures       integer NOT NULL DEFAULT 0,
    outcomes       integer NOT NULL                -- bits, for the report
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX mirrors_open ON mirrors (watch, order_id) WHERE left_at IS NULL;
CREATE INDEX mirrors_left ON mirrors (watch, left_at, order_id) WHERE left_at IS NOT NULL;
CREATE INDEX mirrors_close ON mirrors (watch, close_at) WHERE intent_at IS NOT NULL;
CREATE INDEX mirrors_alarming ON mirrors (watch, left_at) WHERE outcomes >= 32;

-- Which process reads each watched table, and how that is going.
CREATE TABLE watches (
    name         text COLLATE "C" PRIMARY KEY,
    holder       text NOT NULL,
    leased_until timestamptz NOT NULL,
    live         boolean NOT NULL,                 -- by the holder's settings
    passed_at    timestamptz,
    full_pass_at timestamptz,                      -- when the last good one began
    fresh_until  timestamptz,                      -- a test clock that is past this waits for another
    error        text NOT NULL DEFAULT '',
    open_rows    integer NOT NULL DEFAULT 0,
    unreadable   integer NOT NULL DEFAULT 0,
    problems     json NOT NULL DEFAULT '[]'
) WITH (fillfactor = 10);

-- +goose Down
DROP TABLE watches, mirrors;
ALTER TABLE orders DROP watch;
