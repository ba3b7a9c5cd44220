-- +goose Up

-- An order's phase, for lists and counts. These are NULL while it is running.
ALTER TABLE orders
    ADD phase       text COLLATE "C",
    ADD phase_since timestamptz,
    ADD held_reason text COLLATE "C",
    ADD guarded     boolean NOT NULL DEFAULT false;

-- The release before this one drops the field "ending" of the state when it writes an
-- order. Where that would lose a payment, a doubt or pending work, its write is refused.
--
-- The refusal has the code of a locked row. That release then stores the payment or event
-- for a later try, which a newer consumer makes, and uses up none of a timer's attempts.
-- It would take a plain violation for bad data, and drop a caller's payment.
-- +goose StatementBegin
CREATE FUNCTION refuse_earlier_release() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE lock_not_available USING MESSAGE = 'this order needs a release that knows phases';
END
$$;
-- +goose StatementEnd
ALTER TABLE orders ADD CONSTRAINT this_order_needs_a_release_that_knows_phases
    CHECK (CASE WHEN guarded AND state->'ending' IS NULL THEN refuse_earlier_release() ELSE true END) NOT VALID;

-- Held orders are listed at once. A consumer then takes them over with the rest.
UPDATE orders SET phase = 'held', phase_since = deadline, held_reason = state->'timer'->>'held'
WHERE deadline IS NOT NULL AND wake_at IS NULL AND state->'timer'->>'overdue' IS NOT NULL;

-- Orders that only the first release has written lack this part of their summary.
UPDATE orders SET summary_cancel = state->'cancel'->>'type'
WHERE summary_seq IS DISTINCT FROM last_seq AND summary_cancel IS DISTINCT FROM state->'cancel'->>'type';

CREATE INDEX orders_phase ON orders (phase, phase_since) WHERE phase IS NOT NULL;
-- The orders that an earlier release has left waiting for something.
CREATE INDEX orders_to_take_over ON orders (id) WHERE NOT guarded AND attempts = 0
    AND (phase IS NOT NULL OR check_at IS NOT NULL OR deadline IS NOT NULL AND wake_at IS NULL);

-- What orders are waiting for. The rules derive it, and each change of an order rewrites it.
CREATE TABLE steps (
    order_id     text COLLATE "C" NOT NULL REFERENCES orders ON DELETE CASCADE,
    party        text COLLATE "C" NOT NULL,  -- "provider NAME", "payment-check" or "watch NAME"
    attempt      integer NOT NULL,
    flow         text COLLATE "C" NOT NULL,
    rank         integer NOT NULL,
    due_at       timestamptz NOT NULL,
    leased_until timestamptz,                -- set from the start of a try until it is recorded
    PRIMARY KEY (order_id, party, attempt)
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
CREATE INDEX steps_due ON steps (party, rank, due_at);

-- Whether a provider has ever known a payment that it was asked about, and ever not.
ALTER TABLE parts
    ADD found_payment  boolean NOT NULL DEFAULT false,
    ADD missed_payment boolean NOT NULL DEFAULT false;

-- +goose Down
ALTER TABLE parts DROP found_payment, DROP missed_payment;
DROP TABLE steps;
ALTER TABLE orders DROP phase, DROP phase_since, DROP held_reason, DROP guarded;
DROP FUNCTION refuse_earlier_release;
