-- +goose Up

-- What the installation has been told to use: subscriptions, payment checks,
-- providers, watches, a broker. Starting a process adds rows; only retire removes one.
CREATE TABLE parts (
    kind     text COLLATE "C" NOT NULL,
    name     text COLLATE "C" NOT NULL,
    settings json NOT NULL DEFAULT '{}',    -- never an address or a secret
    added_at timestamptz NOT NULL,
    seen_at  timestamptz NOT NULL,          -- when a process that can do its work last said so
    PRIMARY KEY (kind, name)
) WITH (fillfactor = 10);

-- Citus can insert from one table into another only by way of a materialised query.
WITH used AS MATERIALIZED (
    SELECT 'payment-check' AS kind, '' AS name, '{}'::json AS settings FROM control WHERE payment_check
    UNION ALL
    SELECT 'broker', '', '{}' FROM routing WHERE settings::text <> '{}' OR EXISTS (SELECT FROM orders)
    UNION ALL
    SELECT 'subscription', route->>'name', route FROM routing, json_array_elements(settings->'subscriptions') route
    WHERE route->>'name' <> 'exchange')
INSERT INTO parts (kind, name, settings, added_at, seen_at) SELECT *, now(), now() FROM used;

-- Inputs that were accepted while their order could not be changed, as when another
-- transaction held its row. The next change of the order applies them first.
CREATE TABLE deferred (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    order_id text COLLATE "C" NOT NULL,
    at       timestamptz NOT NULL,
    retry_at timestamptz NOT NULL,
    attempts integer NOT NULL DEFAULT 0,    -- failures that were the data's fault
    bytes    integer NOT NULL,
    input    json NOT NULL
);
CREATE INDEX deferred_order ON deferred (order_id, id);
CREATE INDEX deferred_retry ON deferred (retry_at);

-- What an upstream letter asked for, where that is known.
ALTER TABLE dead_letters ADD action text NOT NULL DEFAULT '';
CREATE INDEX dead_letters_doubts ON dead_letters (order_id)
    WHERE state = 'open' AND kind = 'upstream' AND order_id <> '' AND action <> 'create';

ALTER TABLE control
    ADD upstream_read_at timestamptz NOT NULL DEFAULT 'epoch', -- the last sign that the queue is being worked off
    ADD consumer_seen_at timestamptz,
    ADD test_clock boolean NOT NULL DEFAULT false,
    ADD clock_offset bigint NOT NULL DEFAULT 0;                -- microseconds that a test clock is ahead

-- What a dry run saw, so that a confirmation or an approval acts on exactly that.
CREATE TABLE previews (
    id         text COLLATE "C" PRIMARY KEY,
    action     text NOT NULL,
    request    json NOT NULL,
    created_at timestamptz NOT NULL,
    started_at timestamptz,
    result     json
);
CREATE TABLE preview_items (
    preview text COLLATE "C" NOT NULL,
    id      text COLLATE "C" NOT NULL,      -- of an order or a dead letter
    version integer NOT NULL,
    PRIMARY KEY (preview, id)
);
ALTER TABLE approvals ADD preview text NOT NULL DEFAULT '', ADD failure text NOT NULL DEFAULT '';

-- +goose Down
ALTER TABLE approvals DROP preview, DROP failure;
ALTER TABLE control DROP upstream_read_at, DROP consumer_seen_at, DROP test_clock, DROP clock_offset;
ALTER TABLE dead_letters DROP action;
DROP TABLE parts, deferred, previews, preview_items;
