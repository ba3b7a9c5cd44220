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
CREATE TABLE public.sales (
    id text NOT NULL,
    state text DEFAULT 'open'::text NOT NULL,
    placed_at timestamp with time zone DEFAULT now() NOT NULL,
    total bigint DEFAULT 5000 NOT NULL,
    provider text,
    trade_no text,
    returned integer DEFAULT 0 NOT NULL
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
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (1, '2026-12-29 21:21:29.807523+00', 'anonymous', 'put-policy', '{"name":"alert","flow":"purchase","status":"WAIT_PAY","priority":0,"match":{"category":"bespoke"},"on_timeout":"alert"}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (2, '2026-12-29 21:21:30.760497+00', 'root', 'release', '{"ids":["released-event"],"until":"2026-12-29T21:21:30.760028Z"}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (3, '2026-12-29 21:21:30.76946+00', 'root', 'release-result', '{"dry_run":false,"matched":1,"done":1,"unchanged":0,"failed":0}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (4, '2026-12-29 21:21:30.79355+00', 'root', 'release', '{"ids":["released-provider"],"until":"2026-12-29T21:21:30.793099Z"}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (5, '2026-12-29 21:21:30.802682+00', 'root', 'release-result', '{"dry_run":false,"matched":1,"done":1,"unchanged":0,"failed":0}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (6, '2026-12-29 21:21:30.825317+00', 'root', 'release', '{"ids":["released-endpoint"],"until":"2026-12-29T21:21:30.824854Z"}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (7, '2026-12-29 21:21:30.83432+00', 'root', 'release-result', '{"dry_run":false,"matched":1,"done":1,"unchanged":0,"failed":0}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (8, '2026-12-29 21:21:30.858291+00', 'root', 'release', '{"ids":["released-currency"],"until":"2026-12-29T21:21:30.857823Z"}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (9, '2026-12-29 21:21:30.867399+00', 'root', 'release-result', '{"dry_run":false,"matched":1,"done":1,"unchanged":0,"failed":0}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (10, '2026-12-29 21:21:30.8892+00', 'root', 'release', '{"ids":["released-row"],"until":"2026-12-29T21:21:30.888755Z"}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (11, '2026-12-29 21:21:30.898431+00', 'root', 'release-result', '{"dry_run":false,"matched":1,"done":1,"unchanged":0,"failed":0}');
INSERT INTO public.control (one, policies_version, paused_flows, payment_check, upstream_in_use, watermark, paced_until, scanned_at, approvals_required, upstream_read_at, consumer_seen_at, test_clock, clock_offset) VALUES (true, 1, '{}', true, false, '1970-01-01 00:00:00+00', '1970-01-01 00:00:00+00', '2026-12-29 21:21:30.685386+00', false, '1970-01-01 00:00:00+00', NULL, false, 0);
INSERT INTO public.dead_letters (id, kind, reason, error, attempts, order_id, event_id, subscription, seq, exchange, routing_key, message_id, headers, body, digest, received_at, created_at, state, handled_at, handled_by, action) OVERRIDING SYSTEM VALUE VALUES (1, 'timer', 'timer_failed', 'writing a batch: pq: new row for relation "orders" violates check constraint "broken" (23514)', 1, 'failed-timer', '', '', 0, '', '', '', '\x', '\x7b226669727374223a22323032362d31322d32395432313a32313a32392e3936333532365a222c226c617374223a22323032362d31322d32395432313a32313a32392e3936333532365a222c226f726465725f696473223a5b226661696c65642d74696d6572225d7d', '\x97a3e6e7ff03ac9f6956b96ea19d991e', '2026-12-29 21:21:29.963526+00', '2026-12-29 21:21:30.042371+00', 'open', NULL, NULL, '');
INSERT INTO public.dead_letters (id, kind, reason, error, attempts, order_id, event_id, subscription, seq, exchange, routing_key, message_id, headers, body, digest, received_at, created_at, state, handled_at, handled_by, action) OVERRIDING SYSTEM VALUE VALUES (2, 'timer', 'close_failed', 'close.set: pq: new row for relation "sales" violates check constraint "broken" (23514)', 1, 'failed-row', '', '', 0, '', '', '', '\x', '\x7b226669727374223a22323032362d31322d32395432313a32313a33302e3035383336315a222c226c617374223a22323032362d31322d32395432313a32313a33302e3035383336315a222c226f726465725f696473223a5b226661696c65642d726f77225d7d', '\xe3c731d1693a00987a81a1f3427c6004', '2026-12-29 21:21:30.058361+00', '2026-12-29 21:21:30.099978+00', 'open', NULL, NULL, '');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.786497+00', NULL, '01a2c3ad-febb-707f-aad7-de6a11454cfa', 1, 1, true, 'held-event', 'create', '', 'WAIT_PAY', 'api', '01a2c3ad-feb9-72a7-b17d-ccc7dda9723e', 'purchase.order.created', NULL, '/lapsecreated.786497purchase15000CNY".7864972036-12-26T21:21:29.786497315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.792693+00', NULL, '01a2c3ad-fec1-7106-ba65-d810544e6012', 1, 1, true, 'held-provider', 'create', '', 'WAIT_PAY', 'api', '01a2c3ad-fec0-7695-966e-c10090de748e', 'purchase.order.created', NULL, '/lapsecreated.792693purchase15000CNY","payment":{"provider":"checkout","reference":"cs_68656c642d70726f7669646572"}.7926932036-12-26T21:21:29.792693315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.795218+00', NULL, '01a2c3ad-fec3-771d-926e-dd8fc06308ee', 1, 1, true, 'held-endpoint', 'create', '', 'WAIT_PAY', 'api', '01a2c3ad-fec2-7ee1-adb1-d1690d148177', 'purchase.order.created', NULL, '/lapsecreated.795218purchase15000CNY".7952182036-12-26T21:21:29.795218315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.796262+00', NULL, '01a2c3ad-fec4-778d-aff7-4ad3a28911cf', 1, 1, true, 'held-currency', 'create', '', 'WAIT_PAY', 'api', '01a2c3ad-fec4-70b5-938d-1eec6de8916f', 'purchase.order.created', NULL, '/lapsecreated.796262purchase15000CNY".7962622036-12-26T21:21:29.796262315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.797348+00', NULL, '01a2c3ad-fec5-7871-b6a4-163bd6567a73', 2, 2, true, 'held-currency', 'record-payment', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-fec5-7106-8a5d-921be92bed0e', 'purchase.order.changed', NULL, '/lapsechanged.797348purchase25000CNY".7962622036-12-26T21:21:29.796262315359999998,"payments":[{"reference":"dollars"700USD","status":"wrong_currency","at":".797348Z"}],"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.800195+00', NULL, '01a2c3ad-fec8-76ba-b752-fc9329df887d', 1, 1, true, 'released-event', 'create', '', 'WAIT_PAY', 'api', '01a2c3ad-fec7-7e9c-9c47-b523e8c8d0c9', 'purchase.order.created', NULL, '/lapsecreated.800195purchase15000CNY".8001952036-12-26T21:21:29.800195315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.802379+00', NULL, '01a2c3ad-feca-793a-b12c-3a7bff8ff742', 1, 1, true, 'released-provider', 'create', '', 'WAIT_PAY', 'api', '01a2c3ad-feca-7237-8340-748701841ff3', 'purchase.order.created', NULL, '/lapsecreated.802379purchase15000CNY","payment":{"provider":"checkout","reference":"cs_72656c65617365642d70726f7669646572"}.8023792036-12-26T21:21:29.802379315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.80348+00', NULL, '01a2c3ad-fecb-7b14-8a1f-77e8a0b52d08', 1, 1, true, 'released-endpoint', 'create', '', 'WAIT_PAY', 'api', '01a2c3ad-fecb-73cd-bc10-a5a764386aad', 'purchase.order.created', NULL, '/lapsecreated.80348purchase15000CNY".803482036-12-26T21:21:29.80348315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.804553+00', NULL, '01a2c3ad-fecc-7c9b-aa5f-99121425191a', 1, 1, true, 'released-currency', 'create', '', 'WAIT_PAY', 'api', '01a2c3ad-fecc-7461-a6d5-363bb0bef339', 'purchase.order.created', NULL, '/lapsecreated.804553purchase15000CNY".8045532036-12-26T21:21:29.804553315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.805597+00', NULL, '01a2c3ad-fecd-7c4e-bd8c-f34590e99f2c', 2, 2, true, 'released-currency', 'record-payment', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-fecd-7531-bee4-b0436667f71e', 'purchase.order.changed', NULL, '/lapsechanged.805597purchase25000CNY".8045532036-12-26T21:21:29.804553315359999998,"payments":[{"reference":"dollars"700USD","status":"wrong_currency","at":".805597Z"}],"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.808617+00', NULL, '01a2c3ad-fed1-76c5-97cd-60aae6ae620b', 1, 1, true, 'held-policy', 'create', '', 'WAIT_PAY', 'api', '01a2c3ad-fed0-75db-bd8a-6c997217fa1c', 'purchase.order.created', NULL, '/lapsecreated.808617purchase1A1,"category":"bespoke"}].8086172026-12-29T21:51:29.8086171800000null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.810328+00', NULL, '01a2c3ad-fed2-78f0-9aac-5acb59f1e8ca', 1, 1, true, 'failed-timer', 'create', '', 'WAIT_PAY', 'api', '01a2c3ad-fed2-717a-baa3-f3b989c30ece', 'purchase.order.created', NULL, '/lapsecreated.810328purchase15000CNY".8103282036-12-26T21:21:29.810328315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.856523+00', NULL, '01a2c3ad-ff02-712c-83da-d400b364d8cc', 1, 1, true, 'failed-row', 'create', '', 'WAIT_PAY', 'watch', '01a2c3ad-feff-7285-b8c2-94d3c93138f6', 'purchase.order.created', NULL, '/lapsecreated.856523purchase15000CNY","occurred_at":".811216Z".8565232026-12-29T21:51:29.8112161799954,"watch":"shop","amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.856523+00', NULL, '01a2c3ad-ff02-7146-aeaa-be4b10a14a40', 1, 1, true, 'held-row', 'create', '', 'WAIT_PAY', 'watch', '01a2c3ad-feff-7289-b09b-6996bf09c08d', 'purchase.order.created', NULL, '/lapsecreated.856523purchase15000CNY","payment":{"provider":"alipay","reference":"held-row"},"occurred_at":".799499Z".8565232026-12-29T21:51:29.7994991799942,"watch":"shop","amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.856523+00', NULL, '01a2c3ad-ff02-71a4-a173-f514421fb5b6', 1, 1, true, 'released-row', 'create', '', 'WAIT_PAY', 'watch', '01a2c3ad-feff-728a-8e8b-41545ac414e4', 'purchase.order.created', NULL, '/lapsecreated.856523purchase15000CNY","payment":{"provider":"alipay","reference":"released-row"},"occurred_at":".806465Z".8565232026-12-29T21:51:29.8064651799949,"watch":"shop","amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.944008+00', NULL, '01a2c3ad-ff58-76a5-922a-44e228ada873', 2, 2, true, 'held-event', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff57-759d-9778-ef0696df5ad0', 'purchase.order.changed', NULL, '/lapsechanged.944008purchase25000CNY".786497.9450081,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.945922+00', NULL, '01a2c3ad-ff5a-738e-ac92-197f07e51834', 2, 2, true, 'released-event', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff59-77d0-b576-b0cac35855c6', 'purchase.order.changed', NULL, '/lapsechanged.945922purchase25000CNY".800195.9469221,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.947378+00', NULL, '01a2c3ad-ff5b-7992-b14c-94016e4233ea', 2, 2, true, 'held-provider', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff5a-7ec7-b4d5-525ec5ead70d', 'purchase.order.changed', NULL, '/lapsechanged.947378purchase25000CNY","payment":{"provider":"checkout","reference":"cs_68656c642d70726f7669646572"}.792693.9483781,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.948699+00', NULL, '01a2c3ad-ff5c-7e4e-a9df-2d984ea86a04', 2, 2, true, 'released-provider', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff5c-760c-8c8c-8fc329c5d8f7', 'purchase.order.changed', NULL, '/lapsechanged.948699purchase25000CNY","payment":{"provider":"checkout","reference":"cs_72656c65617365642d70726f7669646572"}.802379.9496991,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.949922+00', NULL, '01a2c3ad-ff5e-7225-a6ae-e4adc8cbcbe9', 2, 2, true, 'held-endpoint', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff5d-78d8-bb2e-7f8ae8f4dc57', 'purchase.order.changed', NULL, '/lapsechanged.949922purchase25000CNY".795218.9509221,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.95109+00', NULL, '01a2c3ad-ff5f-751b-b489-dec2b5046794', 2, 2, true, 'released-endpoint', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff5e-7b80-8bd7-c5a9b883ca5d', 'purchase.order.changed', NULL, '/lapsechanged.95109purchase25000CNY".80348.952091,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.952406+00', NULL, '01a2c3ad-ff60-797a-99ff-4c1aaa730773', 3, 3, true, 'held-currency', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff60-7030-b282-9e8376869ba3', 'purchase.order.changed', NULL, '/lapsechanged.952406purchase35000CNY".796262.9534061,"payments":[{"reference":"dollars"700USD","status":"wrong_currency","at":".797348Z"}],"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.953624+00', NULL, '01a2c3ad-ff61-7db6-911a-bf74debdf876', 3, 3, true, 'released-currency', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff61-74ae-bc80-0ada59063c27', 'purchase.order.changed', NULL, '/lapsechanged.953624purchase35000CNY".804553.9546241,"payments":[{"reference":"dollars"700USD","status":"wrong_currency","at":".805597Z"}],"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.955031+00', NULL, '01a2c3ad-ff63-749b-9412-56a8bc2ed520', 2, 2, true, 'held-row', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff62-784b-b0b4-5b2751181391', 'purchase.order.changed', NULL, '/lapsechanged.955031purchase25000CNY","payment":{"provider":"alipay","reference":"held-row"},"occurred_at":".799499Z".856523.9560311,"watch":"shop","amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.957981+00', NULL, '01a2c3ad-ff66-7338-8480-b4d92cfc4a42', 2, 2, true, 'released-row', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff65-7914-91c1-72d986f54cd7', 'purchase.order.changed', NULL, '/lapsechanged.957981purchase25000CNY","payment":{"provider":"alipay","reference":"released-row"},"occurred_at":".806465Z".856523.9589811,"watch":"shop","amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.959594+00', NULL, '01a2c3ad-ff67-7e59-8165-043ce2ec6b87', 2, 2, true, 'held-policy', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff67-732b-8b69-769d1c9cedfe', 'purchase.order.changed', NULL, '/lapsechanged.959594purchase2A1,"category":"bespoke"}].808617.9605941"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.962526+00', NULL, '01a2c3ad-ff6b-70b4-b9ed-fac39cbdff21', 2, 2, true, 'failed-timer', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff68-794e-a418-f71f7e378c12', 'purchase.order.changed', NULL, '/lapsechanged.962526purchase25000CNY".810328.9635261,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:29.964685+00', NULL, '01a2c3ad-ff6c-7e46-b5c0-f389ef334420', 2, 2, true, 'failed-row', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ad-ff6c-756d-a709-c7f273887fb5', 'purchase.order.changed', NULL, '/lapsechanged.964685purchase25000CNY","occurred_at":".811216Z".856523.9656851,"watch":"shop","amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.02431+00', NULL, '01a2c3ad-ffa9-7113-9beb-43e50853c20a', 3, 2, false, 'held-event', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-ff9e-7339-8152-18b2561ee846', 'purchase.order.overdue', NULL, '/lapseoverdue.02431purchase25000CNY"2026-12-29T21:21:29.786497,"overdue_since":"2026-12-29T21:21:29.945008Z","held_reason":"unapplied_event","amount_paid":0},"reason":"unapplied_event"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.02431+00', NULL, '01a2c3ad-ffa9-7128-b1a6-6a9950943fe6', 3, 2, false, 'released-event', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-ff9e-7339-8152-18b2561ee846', 'purchase.order.overdue', NULL, '/lapseoverdue.02431purchase25000CNY"2026-12-29T21:21:29.800195,"overdue_since":"2026-12-29T21:21:29.946922Z","held_reason":"unapplied_event","amount_paid":0},"reason":"unapplied_event"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.031093+00', NULL, '01a2c3ad-ffb0-72ee-858e-451118f25ba5', 4, 3, false, 'held-currency', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-ff9e-7339-8152-18b2561ee846', 'purchase.order.overdue', NULL, '/lapseoverdue.031093purchase35000CNY"2026-12-29T21:21:29.796262,"overdue_since":"2026-12-29T21:21:29.953406Z","held_reason":"wrong_currency","payments":[{"reference":"dollars"700USD","status":"wrong_currency","at":"2026-12-29T21:21:29.797348Z"}],"amount_paid":0},"reason":"wrong_currency"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.031093+00', NULL, '01a2c3ad-ffb0-7332-84da-adfd8017fd72', 4, 3, false, 'released-currency', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-ff9e-7339-8152-18b2561ee846', 'purchase.order.overdue', NULL, '/lapseoverdue.031093purchase35000CNY"2026-12-29T21:21:29.804553,"overdue_since":"2026-12-29T21:21:29.954624Z","held_reason":"wrong_currency","payments":[{"reference":"dollars"700USD","status":"wrong_currency","at":"2026-12-29T21:21:29.805597Z"}],"amount_paid":0},"reason":"wrong_currency"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.035065+00', NULL, '01a2c3ad-ffb3-7ca7-9468-4982b21ac72d', 3, 2, false, 'held-policy', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-ff9e-7339-8152-18b2561ee846', 'purchase.order.overdue', NULL, '/lapseoverdue.035065purchase2A1,"category":"bespoke"}]2026-12-29T21:21:29.808617,"overdue_since":"2026-12-29T21:21:29.960594Z"}}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.056393+00', NULL, '01a2c3ad-ffc9-7eed-aab8-4752ced55801', 3, 2, false, 'released-provider', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-ffbd-7e3a-ae1e-faa6fb36f276', 'purchase.order.overdue', NULL, '/lapseoverdue.056393purchase25000CNY","payment":{"provider":"checkout","reference":"cs_72656c65617365642d70726f7669646572"}2026-12-29T21:21:29.802379,"overdue_since":"2026-12-29T21:21:29.949699Z","held_reason":"payment_check_failed","amount_paid":0},"reason":"payment_check_failed"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.066025+00', NULL, '01a2c3ad-ffd3-756e-b4f6-609358567a26', 3, 2, false, 'held-provider', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-ffc0-7e68-83b3-814ec1520e26', 'purchase.order.overdue', NULL, '/lapseoverdue.066025purchase25000CNY","payment":{"provider":"checkout","reference":"cs_68656c642d70726f7669646572"}2026-12-29T21:21:29.792693,"overdue_since":"2026-12-29T21:21:29.948378Z","held_reason":"payment_check_failed","amount_paid":0},"reason":"payment_check_failed"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.072652+00', NULL, '01a2c3ad-ffda-79c6-8607-f84efefb1416', 3, 2, false, 'held-endpoint', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-ffd8-7041-b87c-7d13f8441432', 'purchase.order.overdue', NULL, '/lapseoverdue.072652purchase25000CNY"2026-12-29T21:21:29.795218,"overdue_since":"2026-12-29T21:21:29.950922Z","held_reason":"payment_check_failed","amount_paid":0},"reason":"payment_check_failed"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.091831+00', NULL, '01a2c3ad-ffec-79a3-a683-8212cac78fce', 3, 2, false, 'released-endpoint', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-ffeb-74ba-b59b-df35213743af', 'purchase.order.overdue', NULL, '/lapseoverdue.091831purchase25000CNY"2026-12-29T21:21:29.80348,"overdue_since":"2026-12-29T21:21:29.95209Z","held_reason":"payment_check_failed","amount_paid":0},"reason":"payment_check_failed"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.10153+00', NULL, '01a2c3ad-fff6-7312-864a-804906399639', 3, 2, false, 'held-row', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-fff5-7269-809a-7baab0ce024a', 'purchase.order.overdue', NULL, '/lapseoverdue.10153purchase25000CNY","payment":{"provider":"alipay","reference":"held-row"},"occurred_at":"2026-12-29T21:21:29.799499Z"2026-12-29T21:21:29.856523,"overdue_since":"2026-12-29T21:21:29.956031Z","held_reason":"row_not_paid","watch":"shop","amount_paid":0},"reason":"row_not_paid"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.10153+00', NULL, '01a2c3ad-fff6-732f-914f-39e8a85b6583', 3, 2, false, 'released-row', 'timeout', 'WAIT_PAY', 'WAIT_PAY', 'scan', '01a2c3ad-fff5-7265-82e5-4f01eba7f564', 'purchase.order.overdue', NULL, '/lapseoverdue.10153purchase25000CNY","payment":{"provider":"alipay","reference":"released-row"},"occurred_at":"2026-12-29T21:21:29.806465Z"2026-12-29T21:21:29.856523,"overdue_since":"2026-12-29T21:21:29.958981Z","held_reason":"row_not_paid","watch":"shop","amount_paid":0},"reason":"row_not_paid"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.205095+00', NULL, '01a2c3ae-005e-7ae0-acfa-1a5a35a449be', 1, 1, true, 'closed-at-cancel', 'create', '', 'WAIT_PAY', 'watch', '01a2c3ae-005b-7b22-a211-2cab0864bb2b', 'purchase.order.created', NULL, '/lapsecreated.205095purchase15000CNY","payment":{"provider":"alipay","reference":"closed-at-cancel"},"occurred_at":".163158Z".2050952026-12-29T21:51:30.1631581799958,"watch":"shop","amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.205095+00', NULL, '01a2c3ae-005e-7b5d-8b5d-70f69b634bb8', 1, 1, true, 'closed-at-timeout', 'create', '', 'WAIT_PAY', 'watch', '01a2c3ae-005b-7b25-8e61-87795a18efd3', 'purchase.order.created', NULL, '/lapsecreated.205095purchase15000CNY","payment":{"provider":"alipay","reference":"closed-at-timeout"},"occurred_at":".162919Z".2050952026-12-29T21:51:30.1629191799957,"watch":"shop","amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.205095+00', NULL, '01a2c3ae-005e-7b69-92b0-51ba65bee2bb', 1, 1, true, 'closing-cancel', 'create', '', 'WAIT_PAY', 'watch', '01a2c3ae-005b-7b26-ad31-acd063a95ac2', 'purchase.order.created', NULL, '/lapsecreated.205095purchase15000CNY","payment":{"provider":"alipay","reference":"closing-cancel"},"occurred_at":".163463Z".2050952026-12-29T21:51:30.1634631799958,"watch":"shop","amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.205095+00', NULL, '01a2c3ae-005e-7b72-8256-606f23c9d36d', 1, 1, true, 'closing-timeout', 'create', '', 'WAIT_PAY', 'watch', '01a2c3ae-005b-7b28-9426-1040a8d17afe', 'purchase.order.created', NULL, '/lapsecreated.205095purchase15000CNY","payment":{"provider":"alipay","reference":"closing-timeout"},"occurred_at":".163315Z".2050952026-12-29T21:51:30.1633151799958,"watch":"shop","amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.205095+00', NULL, '01a2c3ae-005e-7b79-9ef2-2831a4c496ae', 1, 1, true, 'running-row', 'create', '', 'WAIT_PAY', 'watch', '01a2c3ae-005b-7b29-a855-e968875e263d', 'purchase.order.created', NULL, '/lapsecreated.205095purchase15000CNY","payment":{"provider":"alipay","reference":"running-row"},"occurred_at":".163637Z".2050952026-12-29T21:51:30.1636371799958,"watch":"shop","amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.271115+00', NULL, '01a2c3ae-009f-75e2-87e0-2265469b7744', 2, 2, true, 'running-row', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-009e-7331-8157-6007dd6b8e6e', 'purchase.order.changed', NULL, '/lapsechanged.271115purchase25000CNY","payment":{"provider":"alipay","reference":"running-row"},"occurred_at":".163637Z".2050952036-12-26T21:21:30.271115315360000000,"watch":"shop","amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.273701+00', NULL, '01a2c3ae-00a1-7eb3-8715-154fdeff0e18', 2, 2, true, 'closed-at-timeout', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-00a1-74cf-ac19-ffc44dce45d6', 'purchase.order.changed', NULL, '/lapsechanged.273701purchase25000CNY","payment":{"provider":"alipay","reference":"closed-at-timeout"},"occurred_at":".162919Z".205095.2747011,"watch":"shop","amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.410421+00', NULL, '01a2c3ae-012a-7bd9-b4dc-49f2a3ecedca', 2, 2, true, 'closing-timeout', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-0129-757c-8baf-b9d5d8421f18', 'purchase.order.changed', NULL, '/lapsechanged.410421purchase25000CNY","payment":{"provider":"alipay","reference":"closing-timeout"},"occurred_at":".163315Z".205095.4114211,"watch":"shop","amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.528405+00', NULL, '01a2c3ae-01a0-7aa5-805b-2d750048b2f4', 1, 1, true, 'asking-again', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-01a0-71d0-aaae-8873e0c4882a', 'purchase.order.created', NULL, '/lapsecreated.528405purchase15000CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d616761696e"}.5284052036-12-26T21:21:30.528405315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.530284+00', NULL, '01a2c3ae-01a2-7806-816c-b7630e93b324', 2, 2, true, 'asking-again', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-01a1-7ebe-bc7c-37ba7904b68c', 'purchase.order.changed', NULL, '/lapsechanged.530284purchase25000CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d616761696e"}.528405.5312841,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.531964+00', NULL, '01a2c3ae-01a4-739f-b41e-126a32ea6617', 1, 1, true, 'asking-switched', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-01a3-79fd-8da1-9e0efb1ce018', 'purchase.order.created', NULL, '/lapsecreated.531964purchase15000CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d7377697463686564"}.5319642036-12-26T21:21:30.531964315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.533205+00', NULL, '01a2c3ae-01a5-7684-a1ef-b41d010532bc', 2, 2, true, 'asking-switched', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-01a4-7db7-b83a-787c333ab548', 'purchase.order.changed', NULL, '/lapsechanged.533205purchase25000CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d7377697463686564"}.531964.5342051,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.635905+00', NULL, '01a2c3ae-020c-7389-9293-07be47b91f4e', 3, 3, true, 'asking-switched', 'update', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-020b-7332-95f6-e1de43d40e73', 'purchase.order.changed', NULL, '/lapsechanged.635905purchase35000CNY","payment":{"provider":"alipay","reference":"asking-switched"}.531964.5342050,"payment_check":true,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.638468+00', NULL, '01a2c3ae-020e-7b8b-bff3-8efffe8d94ce', 1, 1, true, 'asking-provider-paid', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-020e-72c2-ba30-a5d7e87e3a97', 'purchase.order.created', NULL, '/lapsecreated.638468purchase15000CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d70726f76696465722d70616964"}.6384682036-12-26T21:21:30.638468315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.639876+00', NULL, '01a2c3ae-0210-7259-98a6-d6f77ea8f524', 1, 1, true, 'asking-endpoint-paid', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-020f-77d4-8b63-90acba62f1ae', 'purchase.order.created', NULL, '/lapsecreated.639876purchase15000CNY".6398762036-12-26T21:21:30.639876315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.641532+00', NULL, '01a2c3ae-0211-7bb8-b1e7-6c6fed629ddb', 2, 2, true, 'asking-provider-paid', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-0211-72f2-bc5e-52a437028f27', 'purchase.order.changed', NULL, '/lapsechanged.641532purchase25000CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d70726f76696465722d70616964"}.638468.6425321,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.642726+00', NULL, '01a2c3ae-0212-7f0e-a725-7535f699d465', 2, 2, true, 'asking-endpoint-paid', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-0212-7684-b570-581545eedd4f', 'purchase.order.changed', NULL, '/lapsechanged.642726purchase25000CNY".639876.6437261,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.64392+00', NULL, '01a2c3ae-0214-731a-a51b-1b6990148cb0', 1, 1, true, 'asking-provider-unpaid', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-0213-7980-bf5d-f2ac9ec8ff33', 'purchase.order.created', NULL, '/lapsecreated.64392purchase15000CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d70726f76696465722d756e70616964"}.643922036-12-26T21:21:30.64392315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.645198+00', NULL, '01a2c3ae-0215-76e1-9f69-24e4a4e6a9c2', 1, 1, true, 'asking-endpoint-unpaid', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-0214-7e63-9319-7ca384fc12b9', 'purchase.order.created', NULL, '/lapsecreated.645198purchase15000CNY".6451982036-12-26T21:21:30.645198315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.646453+00', NULL, '01a2c3ae-0216-7a7b-900e-a6c36400c99b', 2, 2, true, 'asking-provider-unpaid', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-0216-721d-b3d9-1620c5f3040b', 'purchase.order.changed', NULL, '/lapsechanged.646453purchase25000CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d70726f76696465722d756e70616964"}.64392.6474531,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.647659+00', NULL, '01a2c3ae-0217-7de2-adbd-e1474284f91d', 2, 2, true, 'asking-endpoint-unpaid', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-0217-7486-a5b9-b7b61377fa49', 'purchase.order.changed', NULL, '/lapsechanged.647659purchase25000CNY".645198.6486591,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.765614+00', NULL, '01a2c3ae-028f-727e-b1c5-92e972cd4a6f', 4, 3, true, 'released-event', 'retime', 'WAIT_PAY', 'WAIT_PAY', 'operator', 'f2427d03-154b-413d-9602-57bfd803c8f5 by root', 'purchase.order.changed', NULL, '/lapsechanged.765614purchase35000CNY"2026-12-29T21:21:29.8001952026-12-29T21:21:29.9469220,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.79872+00', NULL, '01a2c3ae-02b0-715e-94b0-fd5094560e5f', 4, 3, true, 'released-provider', 'retime', 'WAIT_PAY', 'WAIT_PAY', 'operator', 'f4754c7e-18ed-4b65-bd06-25bfaff9c41f by root', 'purchase.order.changed', NULL, '/lapsechanged.79872purchase35000CNY","payment":{"provider":"checkout","reference":"cs_72656c65617365642d70726f7669646572"}2026-12-29T21:21:29.8023792026-12-29T21:21:29.9496990,"payment_check":true,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.830547+00', NULL, '01a2c3ae-02cf-7df9-8eee-17e063e3f1b3', 4, 3, true, 'released-endpoint', 'retime', 'WAIT_PAY', 'WAIT_PAY', 'operator', '235674b9-788e-4668-9606-2748695a7c46 by root', 'purchase.order.changed', NULL, '/lapsechanged.830547purchase35000CNY"2026-12-29T21:21:29.803482026-12-29T21:21:29.952090,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.863602+00', NULL, '01a2c3ae-02f1-7005-b0ca-e2c2e4359eaa', 5, 4, true, 'released-currency', 'retime', 'WAIT_PAY', 'WAIT_PAY', 'operator', '54379dc4-2e01-455d-a6d1-ac7aadbb7bad by root', 'purchase.order.changed', NULL, '/lapsechanged.863602purchase45000CNY"2026-12-29T21:21:29.8045532026-12-29T21:21:29.9546240,"payments":[{"reference":"dollars"700USD","status":"wrong_currency","at":"2026-12-29T21:21:29.805597Z"}],"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.894192+00', NULL, '01a2c3ae-030f-76ab-833b-d91fea308616', 4, 3, true, 'released-row', 'retime', 'WAIT_PAY', 'WAIT_PAY', 'operator', '0df2aa44-b745-4194-8d4f-7af80ce48f0c by root', 'purchase.order.changed', NULL, '/lapsechanged.894192purchase35000CNY","payment":{"provider":"alipay","reference":"released-row"},"occurred_at":"2026-12-29T21:21:29.806465Z"2026-12-29T21:21:29.8565232026-12-29T21:21:29.9589810,"watch":"shop","amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.901521+00', NULL, '01a2c3ae-0315-7d83-991c-ddd707b9b9b0', 1, 1, true, 'cancelled-paid', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-0315-70bc-b6b3-78a9578da59c', 'purchase.order.created', NULL, '/lapsecreated.901521purchase15000CNY","payment":{"provider":"checkout","reference":"cs_63616e63656c6c65642d70616964"}.9015212036-12-26T21:21:30.901521315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.903276+00', NULL, '01a2c3ae-0317-7852-ac2f-bde72d12722c', 2, 2, true, 'cancelled-paid', 'cancel', 'WAIT_PAY', 'CANCELLED', 'api', '01a2c3ae-0316-7dad-be45-3bddf36d68be', 'purchase.order.cancelled', NULL, '/lapsecancelled.903276purchase25000CNY","payment":{"provider":"checkout","reference":"cs_63616e63656c6c65642d70616964"}.901521,"payment_check":true,"amount_paid":0.903276CUSTOMER""WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.904655+00', NULL, '01a2c3ae-0318-7eb2-8e6c-635d41b3b8bb', 1, 1, true, 'cancelled-unpaid', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-0318-7615-9167-a48b0477f3b7', 'purchase.order.created', NULL, '/lapsecreated.904655purchase15000CNY","payment":{"provider":"checkout","reference":"cs_63616e63656c6c65642d756e70616964"}.9046552036-12-26T21:21:30.904655315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.905956+00', NULL, '01a2c3ae-031a-72c8-8386-b0b4f9685aa5', 2, 2, true, 'cancelled-unpaid', 'cancel', 'WAIT_PAY', 'CANCELLED', 'api', '01a2c3ae-0319-790c-a369-c473a8181d03', 'purchase.order.cancelled', NULL, '/lapsecancelled.905956purchase25000CNY","payment":{"provider":"checkout","reference":"cs_63616e63656c6c65642d756e70616964"}.904655,"payment_check":true,"amount_paid":0.905956CUSTOMER""WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.90702+00', NULL, '01a2c3ae-031b-73f6-b899-8c566109643a', 1, 1, true, 'part-paid', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-031a-7bd4-afdc-b9b52f334b97', 'purchase.order.created', NULL, '/lapsecreated.90702purchase15000CNY".907022036-12-26T21:21:30.90702315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.908166+00', NULL, '01a2c3ae-031c-760e-bcd7-277f9660c46c', 2, 2, true, 'part-paid', 'record-payment', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-031b-7d24-9f28-4b159d4d2d5a', 'purchase.order.changed', NULL, '/lapsechanged.908166purchase25000CNY".907022036-12-26T21:21:30.90702315359999998,"payments":[{"reference":"first-part"2000,"status":"counted","at":".908166Z"}],"amount_paid":2000"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.909271+00', NULL, '01a2c3ae-031d-77e5-bc72-52882ac12319', 1, 1, true, 'part-paid-due', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-031d-7030-873a-e416e55bc17d', 'purchase.order.created', NULL, '/lapsecreated.909271purchase15000CNY".9092712036-12-26T21:21:30.909271315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.910352+00', NULL, '01a2c3ae-031e-789c-925a-a8549b0c4ac0', 2, 2, true, 'part-paid-due', 'record-payment', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-031e-70a4-9935-e1e96bcc2e76', 'purchase.order.changed', NULL, '/lapsechanged.910352purchase25000CNY".9092712036-12-26T21:21:30.909271315359999998,"payments":[{"reference":"first-part"2000,"status":"counted","at":".910352Z"}],"amount_paid":2000"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.91141+00', NULL, '01a2c3ae-031f-7a17-a413-664ee350c18a', 1, 1, true, 'replaced', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-031f-72dd-ad10-e272018aa2e1', 'purchase.order.created', NULL, '/lapsecreated.91141purchase15000CNY","payment":{"provider":"checkout","reference":"cs_7265706c61636564"}.911412036-12-26T21:21:30.91141315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.912574+00', NULL, '01a2c3ae-0320-7bdd-b320-2815e8c9e8ec', 2, 2, true, 'replaced', 'update', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-0320-741d-b1a0-57408c7c1bdc', 'purchase.order.changed', NULL, '/lapsechanged.912574purchase25000CNY","payment":{"provider":"alipay","reference":"replaced"}.911412036-12-26T21:21:30.91141315359999998,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.913672+00', NULL, '01a2c3ae-0321-7f37-88e2-d93cf626e5b4', 1, 1, true, 'replaced-due', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-0321-7627-b576-018d7fd740f0', 'purchase.order.created', NULL, '/lapsecreated.913672purchase15000CNY","payment":{"provider":"checkout","reference":"cs_7265706c616365642d647565"}.9136722036-12-26T21:21:30.913672315360000000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.914927+00', NULL, '01a2c3ae-0323-71f1-8eab-aa0b7d6c008c', 2, 2, true, 'replaced-due', 'update', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-0322-7928-80ec-3555e4d875e3', 'purchase.order.changed', NULL, '/lapsechanged.914927purchase25000CNY","payment":{"provider":"alipay","reference":"replaced-due"}.9136722036-12-26T21:21:30.913672315359999998,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.916201+00', NULL, '01a2c3ae-0324-76a3-9515-5283b50ca9dd', 3, 3, true, 'part-paid-due', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-0323-7d1a-ae04-82d36410f6d6', 'purchase.order.changed', NULL, '/lapsechanged.916201purchase35000CNY".909271.9172011,"payments":[{"reference":"first-part"2000,"status":"counted","at":".910352Z"}],"amount_paid":2000"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:30.917457+00', NULL, '01a2c3ae-0325-7a33-9579-13869a81ffad', 3, 3, true, 'replaced-due', 'set-deadline', 'WAIT_PAY', 'WAIT_PAY', 'api', '01a2c3ae-0325-711f-b7ba-2bbcd227063c', 'purchase.order.changed', NULL, '/lapsechanged.917457purchase35000CNY","payment":{"provider":"alipay","reference":"replaced-due"}.913672.9184571,"amount_paid":0"WAIT_PAY"]}}');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (1, 0, true, '2026-12-29 21:21:29.696292');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (2, 1, true, '2026-12-29 21:21:29.699694');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (3, 2, true, '2026-12-29 21:21:29.727027');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (4, 3, true, '2026-12-29 21:21:29.730774');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (5, 4, true, '2026-12-29 21:21:29.733037');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (6, 5, true, '2026-12-29 21:21:29.741264');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (7, 6, true, '2026-12-29 21:21:29.744846');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (8, 7, true, '2026-12-29 21:21:29.747225');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (9, 8, true, '2026-12-29 21:21:29.752396');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (10, 9, true, '2026-12-29 21:21:29.75575');
INSERT INTO public.mirrors (order_id, watch, shop_table, row_key, digest, version, left_at, intent_at, close_at, unsure, failures, outcomes) VALUES ('failed-row', 'shop', 'sales', 'failed-row', '1ex8pyrdxd55d', 2, NULL, '2026-12-29 21:21:30.058361+00', NULL, false, 1, 0);
INSERT INTO public.mirrors (order_id, watch, shop_table, row_key, digest, version, left_at, intent_at, close_at, unsure, failures, outcomes) VALUES ('held-row', 'shop', 'sales', 'held-row', '325r3vhvoqwpe', 2, NULL, NULL, NULL, false, 0, 0);
INSERT INTO public.mirrors (order_id, watch, shop_table, row_key, digest, version, left_at, intent_at, close_at, unsure, failures, outcomes) VALUES ('running-row', 'shop', 'sales', 'running-row', '2cqizrany123z', 2, NULL, NULL, NULL, false, 0, 0);
INSERT INTO public.mirrors (order_id, watch, shop_table, row_key, digest, version, left_at, intent_at, close_at, unsure, failures, outcomes) VALUES ('closed-at-cancel', 'shop', 'sales', 'closed-at-cancel', '2amgmtnccrs1h', 1, NULL, '2026-12-29 21:21:30.275186+00', '2026-12-29 21:21:40.342089+00', true, 0, 0);
INSERT INTO public.mirrors (order_id, watch, shop_table, row_key, digest, version, left_at, intent_at, close_at, unsure, failures, outcomes) VALUES ('closed-at-timeout', 'shop', 'sales', 'closed-at-timeout', '1y3jf8whb4u9f', 2, NULL, '2026-12-29 21:21:30.341008+00', '2026-12-29 21:21:40.342089+00', true, 0, 0);
INSERT INTO public.mirrors (order_id, watch, shop_table, row_key, digest, version, left_at, intent_at, close_at, unsure, failures, outcomes) VALUES ('closing-timeout', 'shop', 'sales', 'closing-timeout', '35qrv7zugnjvk', 2, NULL, '2026-12-29 21:21:30.467533+00', '2026-12-29 21:21:30.467533+00', false, 0, 0);
INSERT INTO public.mirrors (order_id, watch, shop_table, row_key, digest, version, left_at, intent_at, close_at, unsure, failures, outcomes) VALUES ('closing-cancel', 'shop', 'sales', 'closing-cancel', '203t45bvmpewa', 1, NULL, '2026-12-29 21:21:30.526427+00', '2026-12-29 21:21:30.526427+00', false, 0, 0);
INSERT INTO public.mirrors (order_id, watch, shop_table, row_key, digest, version, left_at, intent_at, close_at, unsure, failures, outcomes) VALUES ('released-row', 'shop', 'sales', 'released-row', 'mbzytj5y8ku0', 3, NULL, NULL, NULL, false, 0, 0);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('held-event', 'purchase', 'WAIT_PAY', 2, 3, 0, '2026-12-29 21:21:29.786497+00', NULL, '2026-12-29 21:21:29.945008+00', NULL, NULL, NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:29.786497Z","own":true,"remind_before":60000000000,"overdue":true,"held":"unapplied_event"},"window":{"start":0}}', 0, NULL, 5000, 0, 3, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('held-currency', 'purchase', 'WAIT_PAY', 3, 4, 0, '2026-12-29 21:21:29.796262+00', NULL, '2026-12-29 21:21:29.953406+00', NULL, NULL, NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:29.796262Z","own":true,"remind_before":60000000000,"overdue":true,"held":"wrong_currency"},"pay":{"received":[{"reference":"dollars","amount":700,"currency":"USD","at":"2026-12-29T21:21:29.797348Z"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 4, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('held-policy', 'purchase', 'WAIT_PAY', 2, 3, 0, '2026-12-29 21:21:29.808617+00', NULL, '2026-12-29 21:21:29.960594+00', NULL, NULL, NULL, NULL, '{"items":[{"sku":"A","quantity":1,"category":"bespoke"}]}', '{"print":"Nywv_yAdxAUf","timer":{"started_at":"2026-12-29T21:21:29.808617Z","own":true,"remind_before":60000000000,"alert":true,"overdue":true},"stock":{"phase":"held"},"window":{"start":0}}', 0, NULL, NULL, 1, 3, false, NULL, '', '', 'A0', 'bespoke0', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('failed-timer', 'purchase', 'WAIT_PAY', 2, 2, 1, '2026-12-29 21:21:29.810328+00', NULL, '2026-12-29 21:21:29.963526+00', NULL, NULL, NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:29.810328Z","own":true,"remind_before":60000000000},"window":{"start":0}}', 0, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('failed-row', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:29.856523+00', NULL, '2026-12-29 21:21:29.965685+00', NULL, NULL, NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"","occurred_at":"2026-12-29T21:21:29.811216Z","timer":{"started_at":"2026-12-29T21:21:29.811216Z","own":true,"remind_before":60000000000,"asks":[""]},"pay":{"answers":[{"provider":"","said":"unpaid","at":"2026-12-29T21:21:30.058361Z"}]},"mirror":{"watch":"shop","table":"sales","key":"failed-row","live":true,"open":true,"closes_to":"CANCELLED","digest":"1ex8pyrdxd55d","clock":{"since":"2026-12-29T21:21:29.811216Z"},"closing":{"at":"2026-12-29T21:21:30.058361Z","action":"timeout","by":"TIMEOUT","source":"scan","request_id":"01a2c3ad-ffc8-79a2-9948-b9dd8cc4a803"}},"window":{"start":-45}}', -45, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, 'shop');
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('held-endpoint', 'purchase', 'WAIT_PAY', 2, 3, 0, '2026-12-29 21:21:29.795218+00', NULL, '2026-12-29 21:21:29.950922+00', NULL, NULL, NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:29.795218Z","own":true,"remind_before":60000000000,"overdue":true,"held":"payment_check_failed","asks":[""]},"pay":{"answers":[{"provider":"","said":"no verdict: status: \"no idea\" is not unpaid, paid or processing","at":"2026-12-29T21:21:30.072652Z"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 3, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('held-row', 'purchase', 'WAIT_PAY', 2, 3, 0, '2026-12-29 21:21:29.856523+00', NULL, '2026-12-29 21:21:29.956031+00', NULL, NULL, NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"alipay","reference":"held-row"}}', '{"print":"","occurred_at":"2026-12-29T21:21:29.799499Z","timer":{"started_at":"2026-12-29T21:21:29.799499Z","own":true,"remind_before":60000000000,"overdue":true,"held":"row_not_paid","asks":["alipay"]},"pay":{"answers":[{"provider":"alipay","reference":"held-row","said":"TRADE_SUCCESS","at":"2026-12-29T21:21:30.074166Z"}]},"mirror":{"watch":"shop","table":"sales","key":"held-row","live":true,"open":true,"closes_to":"CANCELLED","digest":"325r3vhvoqwpe","clock":{"since":"2026-12-29T21:21:29.799499Z"},"payment_seen":true},"window":{"start":-57}}', -57, NULL, 5000, 0, 3, false, NULL, 'CNY', '', '', '', NULL, 'shop');
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('released-endpoint', 'purchase', 'WAIT_PAY', 3, 4, 0, '2026-12-29 21:21:29.80348+00', NULL, '2026-12-29 21:21:29.95209+00', '2026-12-29 21:21:30.830547+00', NULL, NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:29.80348Z","own":true,"remind_before":60000000000,"released":"payment_check_failed","set_aside":["payment_check_failed"],"asks":[""]},"pay":{"answers":[{"provider":"","said":"no verdict: status: \"no idea\" is not unpaid, paid or processing","at":"2026-12-29T21:21:30.091831Z"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 4, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('released-currency', 'purchase', 'WAIT_PAY', 4, 5, 0, '2026-12-29 21:21:29.804553+00', NULL, '2026-12-29 21:21:29.954624+00', '2026-12-29 21:21:30.863602+00', NULL, NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:29.804553Z","own":true,"remind_before":60000000000,"released":"wrong_currency","set_aside":["wrong_currency"]},"pay":{"received":[{"reference":"dollars","amount":700,"currency":"USD","at":"2026-12-29T21:21:29.805597Z"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 5, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('released-row', 'purchase', 'WAIT_PAY', 3, 4, 0, '2026-12-29 21:21:29.856523+00', NULL, '2026-12-29 21:21:29.958981+00', '2026-12-29 21:21:30.894192+00', NULL, NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"alipay","reference":"released-row"}}', '{"print":"","occurred_at":"2026-12-29T21:21:29.806465Z","timer":{"started_at":"2026-12-29T21:21:29.806465Z","own":true,"remind_before":60000000000,"released":"row_not_paid","set_aside":["row_not_paid"],"asks":["alipay"]},"pay":{"answers":[{"provider":"alipay","reference":"released-row","said":"TRADE_SUCCESS","at":"2026-12-29T21:21:30.065638Z"}]},"mirror":{"watch":"shop","table":"sales","key":"released-row","live":true,"open":true,"closes_to":"CANCELLED","digest":"mbzytj5y8ku0","clock":{"since":"2026-12-29T21:21:29.806465Z"},"payment_seen":true},"window":{"start":-50}}', -50, NULL, 5000, 0, 4, false, NULL, 'CNY', '', '', '', NULL, 'shop');
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('held-provider', 'purchase', 'WAIT_PAY', 2, 3, 0, '2026-12-29 21:21:29.792693+00', NULL, '2026-12-29 21:21:29.948378+00', NULL, '2026-12-29 21:22:00.066025+00', NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"checkout","reference":"cs_68656c642d70726f7669646572"}}', '{"print":"p3A-G1nl0Ifh","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:29.792693Z","own":true,"remind_before":60000000000,"overdue":true,"held":"payment_check_failed","check_for":"scan","asks":["checkout"],"failed_checks":1},"pay":{"answers":[{"provider":"checkout","reference":"cs_68656c642d70726f7669646572","said":"no verdict: it answered 404 resource_missing","at":"2026-12-29T21:21:30.066025Z"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 3, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('running-row', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:30.205095+00', NULL, '2036-12-26 21:21:30.271115+00', '2036-12-26 21:20:30.271115+00', NULL, NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"alipay","reference":"running-row"}}', '{"print":"","occurred_at":"2026-12-29T21:21:30.163637Z","timer":{"started_at":"2026-12-29T21:21:30.163637Z","own":true,"remind_before":60000000000,"remind_due":true},"mirror":{"watch":"shop","table":"sales","key":"running-row","live":true,"open":true,"closes_to":"CANCELLED","digest":"2cqizrany123z","clock":{"since":"2026-12-29T21:21:30.163637Z"}},"window":{"start":-41}}', -41, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, 'shop');
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('closed-at-cancel', 'purchase', 'WAIT_PAY', 1, 1, 0, '2026-12-29 21:21:30.205095+00', NULL, '2026-12-29 21:51:30.163158+00', NULL, NULL, NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"alipay","reference":"closed-at-cancel"}}', '{"print":"","occurred_at":"2026-12-29T21:21:30.163158Z","timer":{"started_at":"2026-12-29T21:21:30.163158Z","remind_before":60000000000,"remind_due":true},"mirror":{"watch":"shop","table":"sales","key":"closed-at-cancel","live":true,"open":true,"closes_to":"CANCELLED","digest":"2amgmtnccrs1h","clock":{"since":"2026-12-29T21:21:30.163158Z"},"closing":{"at":"2026-12-29T21:21:30.275186Z","action":"cancel","by":"CUSTOMER","reason":"changed my mind","source":"api","request_id":"01a2c3ae-00a2-7c89-9309-261aa4be861b"}},"window":{"start":-41}}', -41, NULL, 5000, 0, 1, false, NULL, 'CNY', '', '', '', NULL, 'shop');
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('closed-at-timeout', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:30.205095+00', NULL, '2026-12-29 21:21:30.274701+00', NULL, NULL, NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"alipay","reference":"closed-at-timeout"}}', '{"print":"","occurred_at":"2026-12-29T21:21:30.162919Z","timer":{"started_at":"2026-12-29T21:21:30.162919Z","own":true,"remind_before":60000000000,"asks":["alipay"]},"pay":{"answers":[{"provider":"alipay","reference":"closed-at-timeout","said":"WAIT_BUYER_PAY, and Lapse closed it","at":"2026-12-29T21:21:30.341008Z"}]},"mirror":{"watch":"shop","table":"sales","key":"closed-at-timeout","live":true,"open":true,"closes_to":"CANCELLED","digest":"1y3jf8whb4u9f","clock":{"since":"2026-12-29T21:21:30.162919Z"},"closing":{"at":"2026-12-29T21:21:30.341008Z","action":"timeout","by":"TIMEOUT","source":"scan","request_id":"01a2c3ae-00e4-7694-bf3e-b7dd5d65d7ae"}},"window":{"start":-42}}', -42, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, 'shop');
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('closing-timeout', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:30.205095+00', NULL, '2026-12-29 21:21:30.411421+00', NULL, NULL, NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"alipay","reference":"closing-timeout"}}', '{"print":"","occurred_at":"2026-12-29T21:21:30.163315Z","timer":{"started_at":"2026-12-29T21:21:30.163315Z","own":true,"remind_before":60000000000,"asks":["alipay"]},"pay":{"answers":[{"provider":"alipay","reference":"closing-timeout","said":"WAIT_BUYER_PAY, and Lapse closed it","at":"2026-12-29T21:21:30.467533Z"}]},"mirror":{"watch":"shop","table":"sales","key":"closing-timeout","live":true,"open":true,"closes_to":"CANCELLED","digest":"35qrv7zugnjvk","clock":{"since":"2026-12-29T21:21:30.163315Z"},"closing":{"at":"2026-12-29T21:21:30.467533Z","action":"timeout","by":"TIMEOUT","source":"scan","request_id":"01a2c3ae-0162-7f3b-a713-6533108e898a"}},"window":{"start":-41}}', -41, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, 'shop');
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('closing-cancel', 'purchase', 'WAIT_PAY', 1, 1, 0, '2026-12-29 21:21:30.205095+00', NULL, '2026-12-29 21:51:30.163463+00', NULL, NULL, NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"alipay","reference":"closing-cancel"}}', '{"print":"","occurred_at":"2026-12-29T21:21:30.163463Z","timer":{"started_at":"2026-12-29T21:21:30.163463Z","remind_before":60000000000,"remind_due":true},"mirror":{"watch":"shop","table":"sales","key":"closing-cancel","live":true,"open":true,"closes_to":"CANCELLED","digest":"203t45bvmpewa","clock":{"since":"2026-12-29T21:21:30.163463Z"},"closing":{"at":"2026-12-29T21:21:30.526427Z","action":"cancel","by":"CUSTOMER","source":"api","request_id":"01a2c3ae-019d-7cf0-9400-ace39a51b964"}},"window":{"start":-41}}', -41, NULL, 5000, 0, 1, false, NULL, 'CNY', '', '', '', NULL, 'shop');
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('released-event', 'purchase', 'WAIT_PAY', 3, 4, 0, '2026-12-29 21:21:29.800195+00', NULL, '2026-12-29 21:21:29.946922+00', '2026-12-29 21:21:30.765614+00', NULL, NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:29.800195Z","own":true,"remind_before":60000000000,"released":"unapplied_event","set_aside":["unapplied_event"]},"window":{"start":0}}', 0, NULL, 5000, 0, 4, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('released-provider', 'purchase', 'WAIT_PAY', 3, 4, 0, '2026-12-29 21:21:29.802379+00', NULL, '2026-12-29 21:21:29.949699+00', '2026-12-29 21:21:30.79872+00', '2026-12-29 21:22:00.056393+00', NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"checkout","reference":"cs_72656c65617365642d70726f7669646572"}}', '{"print":"OIM95uz7TvCq","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:29.802379Z","own":true,"remind_before":60000000000,"released":"payment_check_failed","set_aside":["payment_check_failed"],"check_for":"scan","asks":["checkout"],"failed_checks":1},"pay":{"answers":[{"provider":"checkout","reference":"cs_72656c65617365642d70726f7669646572","said":"no verdict: it answered 404 resource_missing","at":"2026-12-29T21:21:30.056393Z"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 4, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('asking-again', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:30.528405+00', NULL, '2026-12-29 21:21:30.531284+00', NULL, '2026-12-29 21:22:00.574959+00', NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d616761696e"}}', '{"print":"UKrYaHM7BZ_B","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:30.528405Z","own":true,"remind_before":60000000000,"check_for":"scan","asks":["checkout"],"failed_checks":1},"pay":{"answers":[{"provider":"checkout","reference":"cs_61736b696e672d616761696e","said":"no verdict: it answered 404 resource_missing","at":"2026-12-29T21:21:30.574959Z"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('asking-switched', 'purchase', 'WAIT_PAY', 3, 3, 0, '2026-12-29 21:21:30.531964+00', NULL, '2026-12-29 21:21:30.534205+00', NULL, '2026-12-29 21:22:00.577818+00', NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"alipay","reference":"asking-switched"}}', '{"print":"OYXGVMQdqEBg","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:30.531964Z","own":true,"remind_before":60000000000,"check_for":"scan","asks":["checkout"],"failed_checks":1},"pay":{"replaced":[{"provider":"checkout","reference":"cs_61736b696e672d7377697463686564"}],"answers":[{"provider":"checkout","reference":"cs_61736b696e672d7377697463686564","said":"no verdict: it answered 404 resource_missing","at":"2026-12-29T21:21:30.577818Z"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 3, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('asking-endpoint-paid', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:30.639876+00', NULL, '2026-12-29 21:21:30.643726+00', NULL, '2026-12-29 21:21:30.682459+00', NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:30.639876Z","own":true,"remind_before":60000000000,"check_for":"scan","asks":[""]},"window":{"start":0}}', 0, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('asking-endpoint-unpaid', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:30.645198+00', NULL, '2026-12-29 21:21:30.648659+00', NULL, '2026-12-29 21:21:30.682459+00', NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:30.645198Z","own":true,"remind_before":60000000000,"check_for":"scan","asks":[""]},"window":{"start":0}}', 0, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('asking-provider-paid', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:30.638468+00', NULL, '2026-12-29 21:21:30.642532+00', NULL, '2026-12-29 21:21:30.682459+00', NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d70726f76696465722d70616964"}}', '{"print":"pdHCorf69GTK","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:30.638468Z","own":true,"remind_before":60000000000,"check_for":"scan","asks":["checkout"]},"window":{"start":0}}', 0, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('asking-provider-unpaid', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:30.64392+00', NULL, '2026-12-29 21:21:30.647453+00', NULL, '2026-12-29 21:21:30.682459+00', NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"checkout","reference":"cs_61736b696e672d70726f76696465722d756e70616964"}}', '{"print":"EylgnBpIUh5Q","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:30.64392Z","own":true,"remind_before":60000000000,"check_for":"scan","asks":["checkout"]},"window":{"start":0}}', 0, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('cancelled-paid', 'purchase', 'CANCELLED', 2, 2, 0, '2026-12-29 21:21:30.901521+00', '2026-12-29 21:21:30.903276+00', NULL, NULL, '2026-12-29 21:21:30.903276+00', NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"checkout","reference":"cs_63616e63656c6c65642d70616964"}}', '{"print":"aL_WD7jXEXoy","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"0001-01-01T00:00:00Z","asks":["checkout"]},"cancel":{"type":"CUSTOMER","from":"WAIT_PAY"},"window":{"start":0}}', 0, NULL, 5000, 0, 2, false, 'CUSTOMER', 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('cancelled-unpaid', 'purchase', 'CANCELLED', 2, 2, 0, '2026-12-29 21:21:30.904655+00', '2026-12-29 21:21:30.905956+00', NULL, NULL, '2026-12-29 21:21:30.905956+00', NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"checkout","reference":"cs_63616e63656c6c65642d756e70616964"}}', '{"print":"o8mXw_rCRJyX","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"0001-01-01T00:00:00Z","asks":["checkout"]},"cancel":{"type":"CUSTOMER","from":"WAIT_PAY"},"window":{"start":0}}', 0, NULL, 5000, 0, 2, false, 'CUSTOMER', 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('part-paid', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:30.90702+00', NULL, '2036-12-26 21:21:30.90702+00', '2036-12-26 21:20:30.90702+00', NULL, NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:30.90702Z","own":true,"remind_before":60000000000,"remind_due":true},"pay":{"received":[{"reference":"first-part","amount":2000,"at":"2026-12-29T21:21:30.908166Z"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('replaced', 'purchase', 'WAIT_PAY', 2, 2, 0, '2026-12-29 21:21:30.91141+00', NULL, '2036-12-26 21:21:30.91141+00', '2036-12-26 21:20:30.91141+00', NULL, NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"alipay","reference":"replaced"}}', '{"print":"UzoVh70zUKFz","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:30.91141Z","own":true,"remind_before":60000000000,"remind_due":true},"pay":{"replaced":[{"provider":"checkout","reference":"cs_7265706c61636564"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 2, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('part-paid-due', 'purchase', 'WAIT_PAY', 3, 3, 0, '2026-12-29 21:21:30.909271+00', NULL, '2026-12-29 21:21:30.917201+00', '2026-12-29 21:21:30.917201+00', NULL, NULL, NULL, '{"amount":5000,"currency":"CNY"}', '{"print":"P354crxkoUSs","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:30.909271Z","own":true,"remind_before":60000000000},"pay":{"received":[{"reference":"first-part","amount":2000,"at":"2026-12-29T21:21:30.910352Z"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 3, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('replaced-due', 'purchase', 'WAIT_PAY', 3, 3, 0, '2026-12-29 21:21:30.913672+00', NULL, '2026-12-29 21:21:30.918457+00', '2026-12-29 21:21:30.918457+00', NULL, NULL, NULL, '{"amount":5000,"currency":"CNY","payment":{"provider":"alipay","reference":"replaced-due"}}', '{"print":"tnlLgmWtHE7e","timing_print":"RWf_VtUUpusQ","timer":{"started_at":"2026-12-29T21:21:30.913672Z","own":true,"remind_before":60000000000},"pay":{"replaced":[{"provider":"checkout","reference":"cs_7265706c616365642d647565"}]},"window":{"start":0}}', 0, NULL, 5000, 0, 3, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063667, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{held-event}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063666, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{held-provider}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063665, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{held-endpoint}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063664, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{held-currency}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063663, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{held-currency}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063662, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{released-event}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063661, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{released-provider}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063660, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{released-endpoint}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063659, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{released-currency}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063658, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{released-currency}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063657, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{held-policy}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063656, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{failed-timer}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063655, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{failed-row}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063654, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{held-row}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3703043529676063653, 'notices', '2026-12-29 21:21:29.786497+00', '2026-12-29 21:21:29.786497+00', 0, 1, '', '{released-row}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032834, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-event}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032833, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{released-event}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032832, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-provider}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032831, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{released-provider}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032830, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-endpoint}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032829, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{released-endpoint}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032828, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-currency}', '{3}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032827, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{released-currency}', '{3}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032826, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-row}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032825, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{released-row}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032824, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-policy}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032823, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{failed-timer}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032822, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{failed-row}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032821, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-event}', '{3}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032820, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{released-event}', '{3}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032819, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-currency}', '{4}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032818, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{released-currency}', '{4}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032817, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-policy}', '{3}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032816, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{released-provider}', '{3}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032815, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-provider}', '{3}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032814, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-endpoint}', '{3}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032813, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{released-endpoint}', '{3}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032812, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{held-row}', '{3}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1392371571141032811, 'notices', '2026-12-29 21:21:29.944008+00', '2026-12-29 21:21:29.944008+00', 0, 1, '', '{released-row}', '{3}', '{purchase.order.overdue}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1251771660292718653, 'notices', '2026-12-29 21:21:30.205095+00', '2026-12-29 21:21:30.205095+00', 0, 1, '', '{closed-at-cancel}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1251771660292718652, 'notices', '2026-12-29 21:21:30.205095+00', '2026-12-29 21:21:30.205095+00', 0, 1, '', '{closed-at-timeout}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1251771660292718651, 'notices', '2026-12-29 21:21:30.205095+00', '2026-12-29 21:21:30.205095+00', 0, 1, '', '{closing-cancel}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1251771660292718650, 'notices', '2026-12-29 21:21:30.205095+00', '2026-12-29 21:21:30.205095+00', 0, 1, '', '{closing-timeout}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1251771660292718649, 'notices', '2026-12-29 21:21:30.205095+00', '2026-12-29 21:21:30.205095+00', 0, 1, '', '{running-row}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3753034527971225936, 'notices', '2026-12-29 21:21:30.271115+00', '2026-12-29 21:21:30.271115+00', 0, 1, '', '{running-row}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3753034527971225935, 'notices', '2026-12-29 21:21:30.271115+00', '2026-12-29 21:21:30.271115+00', 0, 1, '', '{closed-at-timeout}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3859280822240964059, 'notices', '2026-12-29 21:21:30.410421+00', '2026-12-29 21:21:30.410421+00', 0, 1, '', '{closing-timeout}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-4601400644129930762, 'notices', '2026-12-29 21:21:30.528405+00', '2026-12-29 21:21:30.528405+00', 0, 1, '', '{asking-again}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-4601400644129930761, 'notices', '2026-12-29 21:21:30.528405+00', '2026-12-29 21:21:30.528405+00', 0, 1, '', '{asking-again}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-4601400644129930760, 'notices', '2026-12-29 21:21:30.528405+00', '2026-12-29 21:21:30.528405+00', 0, 1, '', '{asking-switched}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-4601400644129930759, 'notices', '2026-12-29 21:21:30.528405+00', '2026-12-29 21:21:30.528405+00', 0, 1, '', '{asking-switched}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3067948677544478586, 'notices', '2026-12-29 21:21:30.635905+00', '2026-12-29 21:21:30.635905+00', 0, 1, '', '{asking-switched}', '{3}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3067948677544478585, 'notices', '2026-12-29 21:21:30.635905+00', '2026-12-29 21:21:30.635905+00', 0, 1, '', '{asking-provider-paid}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3067948677544478584, 'notices', '2026-12-29 21:21:30.635905+00', '2026-12-29 21:21:30.635905+00', 0, 1, '', '{asking-endpoint-paid}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3067948677544478583, 'notices', '2026-12-29 21:21:30.635905+00', '2026-12-29 21:21:30.635905+00', 0, 1, '', '{asking-provider-paid}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3067948677544478582, 'notices', '2026-12-29 21:21:30.635905+00', '2026-12-29 21:21:30.635905+00', 0, 1, '', '{asking-endpoint-paid}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3067948677544478581, 'notices', '2026-12-29 21:21:30.635905+00', '2026-12-29 21:21:30.635905+00', 0, 1, '', '{asking-provider-unpaid}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3067948677544478580, 'notices', '2026-12-29 21:21:30.635905+00', '2026-12-29 21:21:30.635905+00', 0, 1, '', '{asking-endpoint-unpaid}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3067948677544478579, 'notices', '2026-12-29 21:21:30.635905+00', '2026-12-29 21:21:30.635905+00', 0, 1, '', '{asking-provider-unpaid}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3067948677544478578, 'notices', '2026-12-29 21:21:30.635905+00', '2026-12-29 21:21:30.635905+00', 0, 1, '', '{asking-endpoint-unpaid}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-4476934715221699616, '', '2026-12-29 21:21:30.765614+00', '2026-12-29 21:21:30.765614+00', 0, 1, '', '{released-event}', '{4}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3263058341246378616, '', '2026-12-29 21:21:30.79872+00', '2026-12-29 21:21:30.79872+00', 0, 1, '', '{released-provider}', '{4}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-4407830029652465954, '', '2026-12-29 21:21:30.830547+00', '2026-12-29 21:21:30.830547+00', 0, 1, '', '{released-endpoint}', '{4}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3937662556155023609, '', '2026-12-29 21:21:30.863602+00', '2026-12-29 21:21:30.863602+00', 0, 1, '', '{released-currency}', '{5}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-810148433028189965, '', '2026-12-29 21:21:30.894192+00', '2026-12-29 21:21:30.894192+00', 0, 1, '', '{released-row}', '{4}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134202, '', '2026-12-29 21:21:30.901521+00', '2026-12-29 21:21:30.901521+00', 0, 1, '', '{cancelled-paid}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134201, '', '2026-12-29 21:21:30.903276+00', '2026-12-29 21:21:30.903276+00', 0, 1, '', '{cancelled-paid}', '{2}', '{purchase.order.cancelled}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134200, '', '2026-12-29 21:21:30.904655+00', '2026-12-29 21:21:30.904655+00', 0, 1, '', '{cancelled-unpaid}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134199, '', '2026-12-29 21:21:30.905956+00', '2026-12-29 21:21:30.905956+00', 0, 1, '', '{cancelled-unpaid}', '{2}', '{purchase.order.cancelled}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134198, '', '2026-12-29 21:21:30.90702+00', '2026-12-29 21:21:30.90702+00', 0, 1, '', '{part-paid}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134197, '', '2026-12-29 21:21:30.908166+00', '2026-12-29 21:21:30.908166+00', 0, 1, '', '{part-paid}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134196, '', '2026-12-29 21:21:30.909271+00', '2026-12-29 21:21:30.909271+00', 0, 1, '', '{part-paid-due}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134195, '', '2026-12-29 21:21:30.910352+00', '2026-12-29 21:21:30.910352+00', 0, 1, '', '{part-paid-due}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134194, '', '2026-12-29 21:21:30.91141+00', '2026-12-29 21:21:30.91141+00', 0, 1, '', '{replaced}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134193, '', '2026-12-29 21:21:30.912574+00', '2026-12-29 21:21:30.912574+00', 0, 1, '', '{replaced}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134192, '', '2026-12-29 21:21:30.913672+00', '2026-12-29 21:21:30.913672+00', 0, 1, '', '{replaced-due}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134191, '', '2026-12-29 21:21:30.914927+00', '2026-12-29 21:21:30.914927+00', 0, 1, '', '{replaced-due}', '{2}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134190, '', '2026-12-29 21:21:30.916201+00', '2026-12-29 21:21:30.916201+00', 0, 1, '', '{part-paid-due}', '{3}', '{purchase.order.changed}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-1787010466028134189, '', '2026-12-29 21:21:30.917457+00', '2026-12-29 21:21:30.917457+00', 0, 1, '', '{replaced-due}', '{3}', '{purchase.order.changed}', false);
INSERT INTO public.parked (order_id, request_id, arrival, parked_at, retry_at, input) OVERRIDING SYSTEM VALUE VALUES ('held-event', 'sha256:VK2_aK3LBHUDz1xKvz3_chrY', 1, '2026-12-29 21:21:29.790647+00', '2026-12-29 21:21:30.866463+00', '{"op":"action","order_id":"held-event","request_id":"sha256:VK2_aK3LBHUDz1xKvz3_chrY","source":"upstream","action":"ship","received_at":"2026-12-29T21:21:29.790647Z","origin":{"body":"eyJvcmRlcl9pZCI6ImhlbGQtZXZlbnQiLCJhY3Rpb24iOiJzaGlwIn0="}}');
INSERT INTO public.parked (order_id, request_id, arrival, parked_at, retry_at, input) OVERRIDING SYSTEM VALUE VALUES ('released-event', 'sha256:EpkXD9MD0rnpsCLYAgoLhKMB', 2, '2026-12-29 21:21:29.80127+00', '2026-12-29 21:21:30.866463+00', '{"op":"action","order_id":"released-event","request_id":"sha256:EpkXD9MD0rnpsCLYAgoLhKMB","source":"upstream","action":"ship","received_at":"2026-12-29T21:21:29.80127Z","origin":{"body":"eyJvcmRlcl9pZCI6InJlbGVhc2VkLWV2ZW50IiwiYWN0aW9uIjoic2hpcCJ9"}}');
INSERT INTO public.parts (kind, name, settings, added_at, seen_at) VALUES ('subscription', 'notices', '{"name":"notices","patterns":["#"],"webhook":true}', '2026-12-29 21:21:29.765745+00', '2026-12-29 21:21:29.765745+00');
INSERT INTO public.parts (kind, name, settings, added_at, seen_at) VALUES ('watch', 'shop', '{"mode":"live","tables":["sales"]}', '2026-12-29 21:21:29.765745+00', '2026-12-29 21:21:29.765745+00');
INSERT INTO public.parts (kind, name, settings, added_at, seen_at) VALUES ('payment-check', '', '{}', '2026-12-29 21:21:29.765745+00', '2026-12-29 21:21:29.765745+00');
INSERT INTO public.parts (kind, name, settings, added_at, seen_at) VALUES ('provider', 'alipay', '{}', '2026-12-29 21:21:29.765745+00', '2026-12-29 21:21:29.765745+00');
INSERT INTO public.parts (kind, name, settings, added_at, seen_at) VALUES ('provider', 'checkout', '{}', '2026-12-29 21:21:29.765745+00', '2026-12-29 21:21:29.765745+00');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('checkout', 'cs_68656c642d70726f7669646572', 'held-provider');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('checkout', 'cs_72656c65617365642d70726f7669646572', 'released-provider');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('alipay', 'held-row', 'held-row');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('alipay', 'released-row', 'released-row');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('alipay', 'closed-at-cancel', 'closed-at-cancel');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('alipay', 'closed-at-timeout', 'closed-at-timeout');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('alipay', 'closing-cancel', 'closing-cancel');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('alipay', 'closing-timeout', 'closing-timeout');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('alipay', 'running-row', 'running-row');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('checkout', 'cs_61736b696e672d616761696e', 'asking-again');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('checkout', 'cs_61736b696e672d7377697463686564', 'asking-switched');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('alipay', 'asking-switched', 'asking-switched');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('checkout', 'cs_61736b696e672d70726f76696465722d70616964', 'asking-provider-paid');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('checkout', 'cs_61736b696e672d70726f76696465722d756e70616964', 'asking-provider-unpaid');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('checkout', 'cs_63616e63656c6c65642d70616964', 'cancelled-paid');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('checkout', 'cs_63616e63656c6c65642d756e70616964', 'cancelled-unpaid');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('checkout', 'cs_7265706c61636564', 'replaced');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('alipay', 'replaced', 'replaced');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('checkout', 'cs_7265706c616365642d647565', 'replaced-due');
INSERT INTO public.payment_names (provider, name, order_id) VALUES ('alipay', 'replaced-due', 'replaced-due');
INSERT INTO public.policies (name, policy) VALUES ('alert', '{"name":"alert","flow":"purchase","status":"WAIT_PAY","priority":0,"match":{"category":"bespoke"},"on_timeout":"alert"}');
INSERT INTO public.reconciliation (one, leased_until, checked_at, report) VALUES (true, '1970-01-01 00:00:00+00', '2026-12-29 21:21:29.872396+00', '{"checked_at":"2026-12-29T21:21:29.872396Z","duration_ms":12,"orders":13,"findings":[]}');
INSERT INTO public.routing (one, settings) VALUES (true, '{}');
INSERT INTO public.sales (id, state, placed_at, total, provider, trade_no, returned) VALUES ('held-row', 'open', '2026-12-29 21:21:29.799499+00', 5000, 'alipay', 'held-row', 0);
INSERT INTO public.sales (id, state, placed_at, total, provider, trade_no, returned) VALUES ('released-row', 'open', '2026-12-29 21:21:29.806465+00', 5000, 'alipay', 'released-row', 0);
INSERT INTO public.sales (id, state, placed_at, total, provider, trade_no, returned) VALUES ('failed-row', 'open', '2026-12-29 21:21:29.811216+00', 5000, NULL, NULL, 0);
INSERT INTO public.sales (id, state, placed_at, total, provider, trade_no, returned) VALUES ('closing-timeout', 'open', '2026-12-29 21:21:30.163315+00', 5000, 'alipay', 'closing-timeout', 0);
INSERT INTO public.sales (id, state, placed_at, total, provider, trade_no, returned) VALUES ('closing-cancel', 'open', '2026-12-29 21:21:30.163463+00', 5000, 'alipay', 'closing-cancel', 0);
INSERT INTO public.sales (id, state, placed_at, total, provider, trade_no, returned) VALUES ('running-row', 'open', '2026-12-29 21:21:30.163637+00', 5000, 'alipay', 'running-row', 0);
INSERT INTO public.sales (id, state, placed_at, total, provider, trade_no, returned) VALUES ('closed-at-cancel', 'closed', '2026-12-29 21:21:30.163158+00', 5000, 'alipay', 'closed-at-cancel', 1);
INSERT INTO public.sales (id, state, placed_at, total, provider, trade_no, returned) VALUES ('closed-at-timeout', 'closed', '2026-12-29 21:21:30.162919+00', 5000, 'alipay', 'closed-at-timeout', 1);
INSERT INTO public.subscriptions (name, route, owed_since, down_since, probe_at, unreachable, last_error, failed_at, test_id, test_state, test_detail) VALUES ('notices', '{"name":"notices","patterns":["#"],"webhook":true}', '2026-12-29 21:21:29.765745+00', NULL, NULL, false, '', NULL, NULL, '', '');
INSERT INTO public.watches (name, holder, leased_until, live, passed_at, full_pass_at, fresh_until, error, open_rows, unreadable, problems) VALUES ('shop', 'f355ae6f-f975-481a-9d55-9ba6a959f1ab', '1970-01-01 00:00:00+00', true, '2026-12-29 21:21:30.320652+00', '2026-12-29 21:21:30.316319+00', '2026-12-29 21:21:30.428164+00', '', 8, 0, '[]');
SELECT pg_catalog.setval('public.approvals_id_seq', 1, false);
SELECT pg_catalog.setval('public.audit_id_seq', 11, true);
SELECT pg_catalog.setval('public.dead_letters_id_seq', 2, true);
SELECT pg_catalog.setval('public.deferred_id_seq', 1, false);
SELECT pg_catalog.setval('public.lapse_migrations_id_seq', 10, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 1, false);
SELECT pg_catalog.setval('public.parked_arrival_seq', 2, true);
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
ALTER TABLE ONLY public.sales
    ADD CONSTRAINT sales_pkey PRIMARY KEY (id);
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
