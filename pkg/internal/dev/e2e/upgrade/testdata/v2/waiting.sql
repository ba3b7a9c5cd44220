CREATE TABLE public.approvals (
    id bigint NOT NULL,
    action text NOT NULL,
    request json NOT NULL,
    matched integer NOT NULL,
    requested_by text NOT NULL,
    requested_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    decided_by text,
    decided_at timestamp with time zone,
    result json,
    preview text DEFAULT ''::text NOT NULL,
    failure text DEFAULT ''::text NOT NULL,
    CONSTRAINT approvals_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'approved'::text, 'rejected'::text])))
);
ALTER TABLE public.approvals ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.approvals_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.audit (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    detail json NOT NULL
);
ALTER TABLE public.audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.calendars (
    name text NOT NULL COLLATE pg_catalog."C",
    calendar json NOT NULL
);
CREATE TABLE public.control (
    one boolean DEFAULT true NOT NULL,
    policies_version bigint DEFAULT 0 NOT NULL,
    paused_flows text[] DEFAULT '{}'::text[] NOT NULL,
    payment_check boolean DEFAULT false NOT NULL,
    upstream_in_use boolean DEFAULT false NOT NULL,
    watermark timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    paced_until timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    scanned_at timestamp with time zone,
    approvals_required boolean DEFAULT false NOT NULL,
    upstream_read_at timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    consumer_seen_at timestamp with time zone,
    test_clock boolean DEFAULT false NOT NULL,
    clock_offset bigint DEFAULT 0 NOT NULL,
    CONSTRAINT control_one_check CHECK (one)
)
WITH (fillfactor='10');
CREATE TABLE public.dead_letters (
    id bigint NOT NULL,
    kind text NOT NULL,
    reason text NOT NULL COLLATE pg_catalog."C",
    error text NOT NULL,
    attempts integer NOT NULL,
    order_id text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL,
    subscription text NOT NULL,
    seq integer NOT NULL,
    exchange text NOT NULL,
    routing_key text NOT NULL,
    message_id text NOT NULL,
    headers bytea NOT NULL,
    body bytea NOT NULL,
    digest bytea NOT NULL,
    received_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    state text DEFAULT 'open'::text NOT NULL,
    handled_at timestamp with time zone,
    handled_by text,
    action text DEFAULT ''::text NOT NULL,
    CONSTRAINT dead_letters_state_check CHECK ((state = ANY (ARRAY['open'::text, 'replayed'::text, 'discarded'::text])))
);
ALTER TABLE public.dead_letters ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.dead_letters_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.deferred (
    id bigint NOT NULL,
    order_id text NOT NULL COLLATE pg_catalog."C",
    at timestamp with time zone NOT NULL,
    retry_at timestamp with time zone NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    bytes integer NOT NULL,
    input json NOT NULL
);
ALTER TABLE public.deferred ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.deferred_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.flows (
    file text NOT NULL,
    source text NOT NULL
);
CREATE TABLE public.history_packed (
    at timestamp with time zone CONSTRAINT history_at_not_null NOT NULL,
    deadline timestamp with time zone,
    event_id uuid,
    seq integer CONSTRAINT history_seq_not_null NOT NULL,
    version integer CONSTRAINT history_version_not_null NOT NULL,
    changed boolean CONSTRAINT history_changed_not_null NOT NULL,
    order_id text CONSTRAINT history_order_id_not_null NOT NULL COLLATE pg_catalog."C",
    action text CONSTRAINT history_action_not_null NOT NULL,
    from_status text CONSTRAINT history_from_status_not_null NOT NULL,
    to_status text CONSTRAINT history_to_status_not_null NOT NULL,
    source text CONSTRAINT history_source_not_null NOT NULL,
    request_id text CONSTRAINT history_request_id_not_null NOT NULL,
    event_key text,
    traceparent text,
    event text
);
CREATE VIEW public.history AS
 SELECT at,
    deadline,
    event_id,
    seq,
    version,
    changed,
    order_id,
    action,
    from_status,
    to_status,
    source,
    request_id,
    event_key,
    traceparent,
        CASE
            WHEN (octet_length(event) >= 2000) THEN event
            ELSE replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(event, ''::text, ',"wait_fee":0,"cancel_fee":0,"no_show_fee":0,"compensation":'::text), ''::text, 'Z","cancel_type":"'::text), ''::text, ',"cancelled_at":"'::text), ''::text, ',"cancelled_at":null,"cancel_type":null'::text), ''::text, 'Z","remaining_ms":'::text), ''::text, 'Z","deadline":"'::text), ''::text, 'Z","deadline":null,"remaining_ms":null'::text), ''::text, ',"created_at":"'::text), ''::text, '","quantity":'::text), ''::text, ',"items":[{"sku":"'::text), ''::text, ',"currency":"'::text), ''::text, ',"amount":'::text), ''::text, ',"customer_id":"'::text), ''::text, to_char((at AT TIME ZONE 'UTC'::text), 'YYYY-MM-DD"T"HH24:MI:SS'::text)), ''::text, ((',"source":"'::text || source) || '","released":['::text)), ''::text, (('},"action":"'::text || action) || '","from":'::text)), ''::text, (('","status":"'::text || to_status) || '","version":'::text)), ''::text, (('"data":{"order":{"id":"'::text || order_id) || '","flow":"'::text)), ''::text, 'Z","datacontenttype":"application/json",'::text), ''::text, (('","subject":"'::text || order_id) || '","time":"'::text)), ''::text, '","type":"order.'::text), ''::text, (('{"specversion":"1.0","id":"'::text || (event_id)::text) || '","source":"'::text))
        END AS event
   FROM public.history_packed;
CREATE TABLE public.holdoffs (
    at timestamp with time zone NOT NULL
);
CREATE TABLE public.lapse_migrations (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.lapse_migrations ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.lapse_migrations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.ledger (
    id uuid NOT NULL,
    order_id text NOT NULL COLLATE pg_catalog."C",
    driver_id text NOT NULL COLLATE pg_catalog."C",
    customer_id text NOT NULL COLLATE pg_catalog."C",
    no_shows integer NOT NULL,
    amount bigint NOT NULL,
    currency text NOT NULL,
    no_show_at timestamp with time zone NOT NULL,
    at timestamp with time zone NOT NULL,
    CONSTRAINT ledger_no_shows_check CHECK ((no_shows = ANY (ARRAY[1, '-1'::integer])))
);
CREATE TABLE public.mirrors (
    order_id text NOT NULL COLLATE pg_catalog."C",
    watch text NOT NULL COLLATE pg_catalog."C",
    shop_table text NOT NULL,
    row_key text NOT NULL,
    digest text NOT NULL,
    version integer NOT NULL,
    left_at timestamp with time zone,
    intent_at timestamp with time zone,
    close_at timestamp with time zone,
    unsure boolean DEFAULT false NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    outcomes integer NOT NULL
)
WITH (fillfactor='70', autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.notices (
    provider text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    notice json NOT NULL,
    received_at timestamp with time zone NOT NULL,
    look_at timestamp with time zone NOT NULL
);
CREATE TABLE public.orders (
    id text NOT NULL COLLATE pg_catalog."C",
    flow text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    last_seq integer NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    deadline timestamp with time zone,
    wake_at timestamp with time zone,
    check_at timestamp with time zone,
    customer_id text COLLATE pg_catalog."C",
    driver_id text COLLATE pg_catalog."C",
    details json NOT NULL,
    state json NOT NULL,
    summary_start bigint,
    summary_answer bigint,
    summary_amount bigint,
    summary_units bigint,
    summary_seq integer,
    summary_paid boolean,
    summary_cancel text COLLATE pg_catalog."C",
    summary_currency text COLLATE pg_catalog."C",
    summary_policy text COLLATE pg_catalog."C",
    summary_skus text COLLATE pg_catalog."C",
    summary_categories text COLLATE pg_catalog."C",
    summary_labels jsonb,
    watch text COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.outbox (
    id bigint NOT NULL,
    subscription text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL,
    next_at timestamp with time zone NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    size integer NOT NULL,
    last_error text DEFAULT ''::text NOT NULL,
    order_ids text[] NOT NULL,
    seqs integer[] NOT NULL,
    event_keys text[] NOT NULL,
    leased boolean DEFAULT false NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='2000');
ALTER TABLE ONLY public.outbox ALTER COLUMN order_ids SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.outbox ALTER COLUMN seqs SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.outbox ALTER COLUMN event_keys SET STORAGE EXTERNAL;
ALTER TABLE public.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.parked (
    order_id text NOT NULL COLLATE pg_catalog."C",
    request_id text NOT NULL COLLATE pg_catalog."C",
    arrival bigint NOT NULL,
    parked_at timestamp with time zone NOT NULL,
    retry_at timestamp with time zone NOT NULL,
    input json NOT NULL
);
ALTER TABLE public.parked ALTER COLUMN arrival ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.parked_arrival_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.parts (
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    settings json DEFAULT '{}'::json NOT NULL,
    added_at timestamp with time zone NOT NULL,
    seen_at timestamp with time zone NOT NULL
)
WITH (fillfactor='10');
CREATE TABLE public.payment_names (
    provider text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    order_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.policies (
    name text NOT NULL COLLATE pg_catalog."C",
    policy json NOT NULL
);
CREATE TABLE public.preview_items (
    preview text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL
);
CREATE TABLE public.previews (
    id text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL,
    request json NOT NULL,
    created_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    result json
);
CREATE TABLE public.receipts (
    at timestamp with time zone NOT NULL,
    subscription text NOT NULL COLLATE pg_catalog."C",
    event_ids uuid[] NOT NULL
);
ALTER TABLE ONLY public.receipts REPLICA IDENTITY FULL;
CREATE TABLE public.reconciliation (
    one boolean DEFAULT true NOT NULL,
    leased_until timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    checked_at timestamp with time zone,
    report json,
    CONSTRAINT reconciliation_one_check CHECK (one)
);
CREATE TABLE public.refunds (
    id bigint NOT NULL,
    order_id text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    provider text NOT NULL,
    reference text NOT NULL,
    amount bigint,
    currency text NOT NULL,
    at timestamp with time zone NOT NULL,
    resolved_at timestamp with time zone,
    resolved_by text,
    withdrawn boolean DEFAULT false NOT NULL
);
ALTER TABLE public.refunds ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.refunds_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.requests (
    key text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL,
    at timestamp with time zone NOT NULL,
    result json NOT NULL
);
CREATE TABLE public.routing (
    one boolean DEFAULT true NOT NULL,
    settings json DEFAULT '{}'::json NOT NULL,
    CONSTRAINT routing_one_check CHECK (one)
);
CREATE TABLE public.stock (
    sku text NOT NULL COLLATE pg_catalog."C",
    on_hand bigint NOT NULL,
    held bigint DEFAULT 0 NOT NULL,
    CONSTRAINT stock_held_check CHECK ((held >= 0))
)
WITH (fillfactor='50');
CREATE TABLE public.subscriptions (
    name text NOT NULL COLLATE pg_catalog."C",
    route text NOT NULL,
    owed_since timestamp with time zone NOT NULL,
    down_since timestamp with time zone,
    probe_at timestamp with time zone,
    unreachable boolean DEFAULT false NOT NULL,
    last_error text DEFAULT ''::text NOT NULL,
    failed_at timestamp with time zone,
    test_id uuid,
    test_state text DEFAULT ''::text NOT NULL,
    test_detail text DEFAULT ''::text NOT NULL
)
WITH (fillfactor='10');
CREATE TABLE public.wakeups (
    id uuid NOT NULL,
    publish_at timestamp with time zone NOT NULL,
    first_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone NOT NULL,
    order_ids json NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='2000');
CREATE TABLE public.watches (
    name text NOT NULL COLLATE pg_catalog."C",
    holder text NOT NULL,
    leased_until timestamp with time zone NOT NULL,
    live boolean NOT NULL,
    passed_at timestamp with time zone,
    full_pass_at timestamp with time zone,
    fresh_until timestamp with time zone,
    error text DEFAULT ''::text NOT NULL,
    open_rows integer DEFAULT 0 NOT NULL,
    unreadable integer DEFAULT 0 NOT NULL,
    problems json DEFAULT '[]'::json NOT NULL
)
WITH (fillfactor='10');
INSERT INTO public.control (one, policies_version, paused_flows, payment_check, upstream_in_use, watermark, paced_until, scanned_at, approvals_required, upstream_read_at, consumer_seen_at, test_clock, clock_offset) VALUES (true, 0, '{}', true, true, '2026-12-29 21:21:36.843535+00', '1970-01-01 00:00:00+00', '2026-12-29 21:21:38.970566+00', false, '2026-12-29 21:21:36.846139+00', '2026-12-29 21:21:36.791658+00', false, 0);
INSERT INTO public.dead_letters (id, kind, reason, error, attempts, order_id, event_id, subscription, seq, exchange, routing_key, message_id, headers, body, digest, received_at, created_at, state, handled_at, handled_by, action) OVERRIDING SYSTEM VALUE VALUES (1, 'timer', 'timer_failed', 'writing a batch: pq: new row for relation "orders" violates check constraint "broken" (23514)', 1, 'failed', '', '', 0, '', '', '', '\x', '\x7b226669727374223a22323032362d31322d32395432313a32313a33362e3833373530375a222c226c617374223a22323032362d31322d32395432313a32313a33362e3833373530375a222c226f726465725f696473223a5b226661696c6564225d7d', '\x95726a3cfab9c803a5996c67c6dafee2', '2026-12-29 21:21:36.837507+00', '2026-12-29 21:21:36.859951+00', 'open', NULL, NULL, '');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:36.823506+00', NULL, '01a2c3ae-1a39-79d6-a94e-7ab370249ab8', 1, 1, true, 'checking', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-1a33-74e3-b2a2-b2d259ef4be7', 'purchase.order.created', NULL, '/lapsecreated.823506purchase11000EUR"A2},{"sku":"B1}].823506.8245061,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:36.833201+00', NULL, '01a2c3ae-1a41-765c-9d44-19c3d79dbe4b', 1, 1, true, 'held-off', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-1a3f-7d8a-bbf6-d92b9ab76a4e', 'purchase.order.created', NULL, '/lapsecreated.833201purchase11000EUR"A2},{"sku":"B1}].8332012026-12-29T22:21:36.8332013600000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:36.836507+00', NULL, '01a2c3ae-1a45-73b3-bfff-8b3571a4e455', 1, 1, true, 'failed', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-1a42-7d6d-8a86-ce6ec51e7e90', 'purchase.order.created', NULL, '/lapsecreated.836507purchase11000EUR"A2},{"sku":"B1}].836507.8375071,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:36.851673+00', NULL, '01a2c3ae-1a54-71aa-b54f-f71a22fda2c1', 1, 1, true, 'by-queue', 'create', '', 'WAIT_PAY', 'upstream', 'sha256:7GedWj5bLquKHeHbb4rLM6Lv', 'purchase.order.created', NULL, '/lapsecreated.851673purchase1.851673null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:36.92013+00', NULL, '01a2c3ae-1a98-750b-8201-fb65e91510a9', 2, 2, true, 'held-off', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-1a97-70ce-80b0-21e642288494', 'purchase.order.changed', NULL, '/lapsechanged.92013purchase21000EUR"A2},{"sku":"B1}].833201.921131,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.holdoffs (at) VALUES ('2026-12-29 21:21:36.955636+00');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (1, 0, true, '2026-12-29 21:21:36.402454');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (2, 1, true, '2026-12-29 21:21:36.410129');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (3, 2, true, '2026-12-29 21:21:36.482787');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (4, 3, true, '2026-12-29 21:21:36.488756');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (5, 4, true, '2026-12-29 21:21:36.492442');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (6, 5, true, '2026-12-29 21:21:36.511575');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (7, 6, true, '2026-12-29 21:21:36.517418');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (8, 7, true, '2026-12-29 21:21:36.525342');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (9, 8, true, '2026-12-29 21:21:36.537279');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (10, 9, true, '2026-12-29 21:21:36.547264');
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('by-queue', 'purchase', 'WAIT_PAY', 1, 1, 0, '2026-12-29 21:21:36.851673+00', NULL, NULL, NULL, NULL, NULL, NULL, '{}', '{"print":"HJZb57JyiWHd","timing_print":"4YavgaUE3b-1","timer":{"started_at":"2026-12-29T21:21:36.851673Z","own":true,"remind_before":60000000000},"window":{"start":0}}', 0, NULL, NULL, 0, 1, false, NULL, '', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('failed', 'purchase', 'WAIT_PAY', 1, 1, 1, '2026-12-29 21:21:36.836507+00', NULL, '2026-12-29 21:21:36.837507+00', NULL, NULL, NULL, NULL, '{"amount":1000,"currency":"EUR","items":[{"sku":"A","quantity":2},{"sku":"B","quantity":1}]}', '{"print":"uwwIh1_q3XSg","timing_print":"dX4wOMcSmHCn","timer":{"started_at":"2026-12-29T21:21:36.836507Z","own":true,"remind_before":60000000000},"stock":{"phase":"held"},"window":{"start":0}}', 0, NULL, 1000, 3, 1, false, NULL, 'EUR', '', 'A666B334', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('held-off', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:36.833201+00', NULL, '2026-12-29 21:21:36.92113+00', '2026-12-29 21:21:36.92113+00', NULL, NULL, NULL, '{"amount":1000,"currency":"EUR","items":[{"sku":"A","quantity":2},{"sku":"B","quantity":1}]}', '{"print":"uwwIh1_q3XSg","timing_print":"NSPkZw6tVdZR","timer":{"started_at":"2026-12-29T21:21:36.833201Z","own":true,"remind_before":60000000000},"stock":{"phase":"held"},"window":{"start":0}}', 0, NULL, 1000, 3, 2, false, NULL, 'EUR', '', 'A666B334', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('checking', 'purchase', 'WAIT_PAY', 1, 1, 0, '2026-12-29 21:21:36.823506+00', NULL, '2026-12-29 21:21:36.824506+00', NULL, '2026-12-29 21:21:49.982024+00', NULL, NULL, '{"amount":1000,"currency":"EUR","items":[{"sku":"A","quantity":2},{"sku":"B","quantity":1}]}', '{"print":"uwwIh1_q3XSg","timing_print":"dX4wOMcSmHCn","timer":{"started_at":"2026-12-29T21:21:36.823506Z","own":true,"remind_before":60000000000,"check_for":"timer","asks":[""],"failed_checks":1},"stock":{"phase":"held"},"pay":{"answers":[{"provider":"","said":"no verdict: the endpoint did not answer within 10s","at":"2026-12-29T21:21:48.982024Z"}]},"window":{"start":0}}', 0, NULL, 1000, 3, 1, false, NULL, 'EUR', '', 'A666B334', '', NULL, NULL);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-2082310849797466670, 'exchange', '2026-12-29 21:21:36.823506+00', '2026-12-29 21:21:36.823506+00', 0, 4, '', '{checking,held-off,failed,held-off}', '{1,1,1,2}', '{purchase.order.created,purchase.order.created,purchase.order.created,purchase.order.changed}', false);
INSERT INTO public.parts (kind, name, settings, added_at, seen_at) VALUES ('broker', '', '{}', '2026-12-29 21:21:36.57089+00', '2026-12-29 21:21:36.791658+00');
INSERT INTO public.parts (kind, name, settings, added_at, seen_at) VALUES ('payment-check', '', '{}', '2026-12-29 21:21:36.57089+00', '2026-12-29 21:21:36.791658+00');
INSERT INTO public.receipts (at, subscription, event_ids) VALUES ('2026-12-29 21:21:36.856469+00', 'exchange', '{01a2c3ae-1a54-71aa-b54f-f71a22fda2c1}');
INSERT INTO public.reconciliation (one, leased_until, checked_at, report) VALUES (true, '1970-01-01 00:00:00+00', '2026-12-29 21:21:48.991375+00', '{"checked_at":"2026-12-29T21:21:48.991375Z","duration_ms":22,"orders":4,"findings":[]}');
INSERT INTO public.routing (one, settings) VALUES (true, '{"subscriptions":[{"name":"exchange","patterns":["#"]}],"sources":null,"receipts":true}');
INSERT INTO public.subscriptions (name, route, owed_since, down_since, probe_at, unreachable, last_error, failed_at, test_id, test_state, test_detail) VALUES ('exchange', '{}', '2026-12-29 21:21:36.57089+00', NULL, NULL, false, '', NULL, NULL, '', '');
SELECT pg_catalog.setval('public.approvals_id_seq', 1, false);
SELECT pg_catalog.setval('public.audit_id_seq', 1, false);
SELECT pg_catalog.setval('public.dead_letters_id_seq', 1, true);
SELECT pg_catalog.setval('public.deferred_id_seq', 1, false);
SELECT pg_catalog.setval('public.lapse_migrations_id_seq', 10, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 1, false);
SELECT pg_catalog.setval('public.parked_arrival_seq', 1, false);
SELECT pg_catalog.setval('public.refunds_id_seq', 1, false);
ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.calendars
    ADD CONSTRAINT calendars_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.control
    ADD CONSTRAINT control_pkey PRIMARY KEY (one);
ALTER TABLE ONLY public.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.deferred
    ADD CONSTRAINT deferred_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.flows
    ADD CONSTRAINT flows_pkey PRIMARY KEY (file);
ALTER TABLE ONLY public.history_packed
    ADD CONSTRAINT history_pkey PRIMARY KEY (order_id, seq);
ALTER TABLE ONLY public.holdoffs
    ADD CONSTRAINT holdoffs_pkey PRIMARY KEY (at);
ALTER TABLE ONLY public.lapse_migrations
    ADD CONSTRAINT lapse_migrations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (id);
ALTER TABLE public.orders
    ADD CONSTRAINT mirrors_need_a_release_that_knows_watches CHECK (((watch IS NULL) OR ((state -> 'mirror'::text) IS NOT NULL))) NOT VALID;
ALTER TABLE ONLY public.mirrors
    ADD CONSTRAINT mirrors_pkey PRIMARY KEY (order_id);
ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_pkey PRIMARY KEY (provider, id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id) WITH (fillfactor='50');
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.parked
    ADD CONSTRAINT parked_pkey PRIMARY KEY (order_id, request_id);
ALTER TABLE ONLY public.parts
    ADD CONSTRAINT parts_pkey PRIMARY KEY (kind, name);
ALTER TABLE ONLY public.payment_names
    ADD CONSTRAINT payment_names_pkey PRIMARY KEY (provider, name, order_id);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.preview_items
    ADD CONSTRAINT preview_items_pkey PRIMARY KEY (preview, id);
ALTER TABLE ONLY public.previews
    ADD CONSTRAINT previews_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.reconciliation
    ADD CONSTRAINT reconciliation_pkey PRIMARY KEY (one);
ALTER TABLE ONLY public.refunds
    ADD CONSTRAINT refunds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.routing
    ADD CONSTRAINT routing_pkey PRIMARY KEY (one);
ALTER TABLE ONLY public.stock
    ADD CONSTRAINT stock_pkey PRIMARY KEY (sku);
ALTER TABLE ONLY public.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.wakeups
    ADD CONSTRAINT wakeups_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.watches
    ADD CONSTRAINT watches_pkey PRIMARY KEY (name);
CREATE INDEX dead_letters_digest ON public.dead_letters USING btree (digest) WHERE (state = 'open'::text);
CREATE INDEX dead_letters_doubts ON public.dead_letters USING btree (order_id) WHERE ((state = 'open'::text) AND (kind = 'upstream'::text) AND (order_id <> ''::text) AND (action <> 'create'::text));
CREATE INDEX dead_letters_handled ON public.dead_letters USING btree (handled_at) WHERE (state <> 'open'::text);
CREATE INDEX dead_letters_open ON public.dead_letters USING btree (id) WHERE (state = 'open'::text);
CREATE INDEX dead_letters_order ON public.dead_letters USING btree (order_id) WHERE (order_id <> ''::text);
CREATE INDEX dead_letters_reason ON public.dead_letters USING btree (reason, id) WHERE (state = 'open'::text);
CREATE INDEX deferred_order ON public.deferred USING btree (order_id, id);
CREATE INDEX deferred_retry ON public.deferred USING btree (retry_at);
CREATE INDEX history_at ON public.history_packed USING brin (at) WITH (autosummarize='on');
CREATE INDEX ledger_customer ON public.ledger USING btree (customer_id, no_show_at);
CREATE INDEX ledger_driver ON public.ledger USING btree (driver_id, no_show_at);
CREATE INDEX ledger_order ON public.ledger USING btree (order_id);
CREATE INDEX mirrors_alarming ON public.mirrors USING btree (watch, left_at) WHERE (outcomes >= 32);
CREATE INDEX mirrors_close ON public.mirrors USING btree (watch, close_at) WHERE (intent_at IS NOT NULL);
CREATE INDEX mirrors_left ON public.mirrors USING btree (watch, left_at, order_id) WHERE (left_at IS NOT NULL);
CREATE INDEX mirrors_open ON public.mirrors USING btree (watch, order_id) WHERE (left_at IS NULL);
CREATE INDEX notices_due ON public.notices USING btree (look_at);
CREATE INDEX orders_check ON public.orders USING btree (check_at) WHERE (check_at IS NOT NULL);
CREATE INDEX orders_customer ON public.orders USING btree (customer_id, created_at) WHERE (customer_id IS NOT NULL);
CREATE INDEX orders_driver ON public.orders USING btree (driver_id, finished_at) WHERE (driver_id IS NOT NULL);
CREATE INDEX orders_stalled ON public.orders USING btree (deadline) WHERE ((deadline IS NOT NULL) AND ((wake_at IS NULL) OR (wake_at > deadline)));
CREATE INDEX orders_status ON public.orders USING btree (flow, status, created_at);
CREATE INDEX orders_unsummarised ON public.orders USING btree (created_at) WHERE (summary_seq IS DISTINCT FROM last_seq);
CREATE INDEX orders_wake ON public.orders USING btree (wake_at) WHERE (wake_at IS NOT NULL);
CREATE INDEX outbox_next ON public.outbox USING btree (subscription, next_at);
CREATE INDEX parked_retry ON public.parked USING btree (retry_at);
CREATE INDEX payment_names_order ON public.payment_names USING btree (order_id);
CREATE INDEX receipts_at ON public.receipts USING btree (at);
CREATE INDEX refunds_due ON public.refunds USING btree (id) WHERE (resolved_at IS NULL);
CREATE INDEX refunds_order ON public.refunds USING btree (order_id);
CREATE INDEX requests_at ON public.requests USING btree (at);
CREATE INDEX wakeups_publish ON public.wakeups USING btree (publish_at);
CREATE RULE stored_as_given AS
    ON INSERT TO public.history DO INSTEAD  INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event)
  VALUES (new.at, new.deadline, new.event_id, new.seq, new.version, new.changed, new.order_id, new.action, new.from_status, new.to_status, new.source, new.request_id, new.event_key, new.traceparent, new.event);
ALTER TABLE ONLY public.mirrors
    ADD CONSTRAINT mirrors_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.payment_names
    ADD CONSTRAINT payment_names_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id) ON DELETE CASCADE;
