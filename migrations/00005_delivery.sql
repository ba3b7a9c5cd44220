-- +goose Up

-- True while next_at is the end of a relay's lease, and not the time of a retry.
ALTER TABLE outbox ADD leased boolean NOT NULL DEFAULT false;

-- How delivery is going to each subscription that the installation has or has had,
-- and to the events exchange.
CREATE TABLE subscriptions (
    name        text COLLATE "C" PRIMARY KEY,
    route       text NOT NULL,
    owed_since  timestamptz NOT NULL,           -- from when each event that the route matches leaves a receipt
    down_since  timestamptz,                    -- set while it is sent only probes
    probe_at    timestamptz,
    unreachable boolean NOT NULL DEFAULT false, -- its broker or Redis is away
    last_error  text NOT NULL DEFAULT '',
    failed_at   timestamptz,
    test_id     uuid,
    test_state  text NOT NULL DEFAULT '',       -- asked, taken, delivered or failed
    test_detail text NOT NULL DEFAULT ''
) WITH (fillfactor = 10);

-- Consumers of the release before this table leave no receipts, and get an hour to be replaced.
WITH known AS MATERIALIZED (SELECT * FROM parts WHERE kind IN ('broker', 'subscription'))
INSERT INTO subscriptions (name, route, owed_since)
SELECT CASE kind WHEN 'broker' THEN 'exchange' ELSE name END, settings::text, added_at + interval '1 hour' FROM known;

-- The events of the last days that were delivered, or became dead letters.
CREATE TABLE receipts (
    at           timestamptz NOT NULL,
    subscription text COLLATE "C" NOT NULL,
    event_ids    uuid[] NOT NULL
);
CREATE INDEX receipts_at ON receipts (at);
-- It has no key, and Citus moves a table by logical replication.
ALTER TABLE receipts REPLICA IDENTITY FULL;

-- +goose Down
DROP TABLE subscriptions, receipts;
ALTER TABLE outbox DROP leased;
