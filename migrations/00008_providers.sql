-- +goose Up
-- How a provider's notice finds its order. Written only for the installation's providers.
CREATE TABLE payment_names (
    provider text COLLATE "C" NOT NULL,
    name     text COLLATE "C" NOT NULL,
    order_id text COLLATE "C" NOT NULL REFERENCES orders ON DELETE CASCADE,
    PRIMARY KEY (provider, name, order_id)
);
CREATE INDEX payment_names_order ON payment_names (order_id);

-- Notices of payments whose order is not known yet.
CREATE TABLE notices (
    provider    text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    notice      json NOT NULL,
    received_at timestamptz NOT NULL,
    look_at     timestamptz NOT NULL,
    PRIMARY KEY (provider, id)
);
CREATE INDEX notices_due ON notices (look_at);
