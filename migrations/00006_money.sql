-- +goose Up

-- A refund that was resolved because its order kept the money after all.
ALTER TABLE refunds ADD withdrawn boolean NOT NULL DEFAULT false;

-- The calendars that any process has started with, so that all count alike.
CREATE TABLE calendars (
    name     text COLLATE "C" PRIMARY KEY,
    calendar json NOT NULL
);

-- What reports read of an order, copied out of details and state, which take many
-- times as long to parse. It holds only while summary_seq equals last_seq: the first
-- release does not keep it up.
ALTER TABLE orders
    ADD summary_start      bigint,           -- of its first timer, in ms after created_at
    ADD summary_answer     bigint,           -- when the money came, likewise
    ADD summary_amount     bigint,
    ADD summary_units      bigint,
    ADD summary_seq        integer,
    ADD summary_paid       boolean,
    ADD summary_cancel     text COLLATE "C", -- the cancel type
    ADD summary_currency   text COLLATE "C",
    ADD summary_policy     text COLLATE "C",
    ADD summary_skus       text COLLATE "C", -- with their shares of the amount
    ADD summary_categories text COLLATE "C",
    ADD summary_labels     jsonb;
CREATE INDEX orders_unsummarised ON orders (created_at) WHERE summary_seq IS DISTINCT FROM last_seq;

-- +goose Down
ALTER TABLE orders
    DROP summary_start, DROP summary_answer, DROP summary_amount, DROP summary_units, DROP summary_seq,
    DROP summary_paid, DROP summary_cancel, DROP summary_currency, DROP summary_policy, DROP summary_skus,
    DROP summary_categories, DROP summary_labels;
DROP TABLE calendars;
ALTER TABLE refunds DROP withdrawn;
