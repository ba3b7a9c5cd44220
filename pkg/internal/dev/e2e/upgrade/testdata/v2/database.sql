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
INSERT INTO public.approvals (id, action, request, matched, requested_by, requested_at, state, decided_by, decided_at, result, preview, failure) OVERRIDING SYSTEM VALUE VALUES (1, 'cancel', '{"customer_id":"c-3","until":"2026-12-29T21:21:31.588973Z"}', 1, 'ops', '2026-12-29 21:21:31.592097+00', 'pending', NULL, NULL, NULL, '6d5cb808-e703-4f80-8fce-8c720a11db16', '');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (1, '2026-12-29 21:21:31.564134+00', 'ops', 'put-policy', '{"name":"Tickets","flow":"purchase","status":"WAIT_PAY","priority":0,"match":{"category":"tickets"},"timeout":"3650d","remind_before":"1d"}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (2, '2026-12-29 21:21:31.567855+00', 'ops', 'put-policy', '{"name":"rides","flow":"ride","status":"DRIVER_ARRIVED","priority":0,"wait_fee_per_minute":50,"cancel_fee":300,"compensation":500}');
INSERT INTO public.audit (id, at, actor, action, detail) OVERRIDING SYSTEM VALUE VALUES (3, '2026-12-29 21:21:31.592527+00', 'ops', 'request-approval', '{"id":1,"action":"cancel","request":{"customer_id":"c-3","until":"2026-12-29T21:21:31.588973Z"},"matched":1,"requested_by":"ops","requested_at":"2026-12-29T21:21:31.592097Z","state":"pending","preview":"6d5cb808-e703-4f80-8fce-8c720a11db16"}');
INSERT INTO public.control (one, policies_version, paused_flows, payment_check, upstream_in_use, watermark, paced_until, scanned_at, approvals_required, upstream_read_at, consumer_seen_at, test_clock, clock_offset) VALUES (true, 2, '{}', false, true, '2026-12-29 21:21:33.593925+00', '1970-01-01 00:00:00+00', NULL, true, '2026-12-29 21:21:32.815608+00', '2026-12-29 21:21:34.694336+00', false, 0);
INSERT INTO public.dead_letters (id, kind, reason, error, attempts, order_id, event_id, subscription, seq, exchange, routing_key, message_id, headers, body, digest, received_at, created_at, state, handled_at, handled_by, action) OVERRIDING SYSTEM VALUE VALUES (1, 'delivery', 'delivery_failed', 'the endpoint answered 500 Internal Server Error', 1, 'notice-dead', '01a2c3ae-0a8a-7316-9878-4431ef820825', 'notices', 2, '', 'purchase.order.cancelled', '', '\x7b7d', '\x7b227370656376657273696f6e223a22312e30222c226964223a2230316132633361652d306138612d373331362d393837382d343433316566383230383235222c22736f75726365223a222f73686f702f6c61707365222c2274797065223a226f726465722e63616e63656c6c6564222c227375626a656374223a226e6f746963652d64656164222c2274696d65223a22323032362d31322d32395432313a32313a33322e3831303130325a222c2264617461636f6e74656e7474797065223a226170706c69636174696f6e2f6a736f6e222c2264617461223a7b226f72646572223a7b226964223a226e6f746963652d64656164222c22666c6f77223a227075726368617365222c22737461747573223a2243414e43454c4c4544222c2276657273696f6e223a322c22637265617465645f6174223a22323032362d31322d32395432313a32313a33322e3830353538315a222c22646561646c696e65223a6e756c6c2c2272656d61696e696e675f6d73223a6e756c6c2c2263616e63656c6c65645f6174223a22323032362d31322d32395432313a32313a33322e3831303130325a222c2263616e63656c5f74797065223a22435553544f4d4552227d2c22616374696f6e223a2263616e63656c222c2266726f6d223a22574149545f504159222c22736f75726365223a22617069222c2272656c6561736564223a5b5d7d7d', '\xc4f564a4d8faac207057cf919b9b4890', '2026-12-29 21:21:32.805581+00', '2026-12-29 21:21:32.822639+00', 'open', NULL, NULL, '');
INSERT INTO public.dead_letters (id, kind, reason, error, attempts, order_id, event_id, subscription, seq, exchange, routing_key, message_id, headers, body, digest, received_at, created_at, state, handled_at, handled_by, action) OVERRIDING SYSTEM VALUE VALUES (2, 'upstream', 'invalid', 'order_id: must not contain NUL', 1, '', 'sha256:6iscJ_dooZqtj-dYb6WPHznc', '', 0, 'test-bdb75743jd.upstream', 'test', '', '\x7b7d', '\x7b226f726465725f6964223a2000ff', '\x4770e2320104ea9ca786e7d730aee1f0', '2026-12-29 21:21:32.8251+00', '2026-12-29 21:21:32.8251+00', 'open', NULL, NULL, '');
INSERT INTO public.dead_letters (id, kind, reason, error, attempts, order_id, event_id, subscription, seq, exchange, routing_key, message_id, headers, body, digest, received_at, created_at, state, handled_at, handled_by, action) OVERRIDING SYSTEM VALUE VALUES (3, 'upstream', 'parked_too_long', 'pay waited 1s for its turn, and the order was never created', 1, 'paid-by-replay', 'e-1', '', 0, 'test-bdb75743jd.upstream', 'test', '', '\x7b7d', '\x7b226576656e745f6964223a22652d31222c226f726465725f6964223a22706169642d62792d7265706c6179222c22616374696f6e223a22706179227d', '\x7da40dc6fa039d722147c078fa6792d0', '2026-12-29 21:21:32.823145+00', '2026-12-29 21:21:34.563362+00', 'open', NULL, NULL, 'pay');
INSERT INTO public.flows (file, source) VALUES ('testdata/v2/flows/refund.yaml', 'name: refund
initial: REQUESTED
actions:
  - {name: approve, from: [REQUESTED], to: REFUNDED}
  - {name: reject, from: [REQUESTED], to: REJECTED}
timeouts:
  - {status: REQUESTED, after: 3d, to: REFUNDED, remind_before: 1d}
');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.569974+00', NULL, '01a2c3ae-05b2-7c41-8b96-557c4b08aaf7', 1, 1, true, 'open-purchase', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-05b0-77cd-9154-f20955a55f0a', 'purchase.order.created', NULL, '/shop/lapsecreated.569974purchase1c-1"2590CNY"A12,"category":"tickets"}],"holds":[{"kind":"points","id":"c-1300}],"labels":{"City":"上海"},"payment":{"provider":"stripe","reference":"pi_1"},"metadata":{"note":"it''s \"fragile\" \\ \u003cb\u003e"}.5699742036-12-26T21:21:31.569974315360000000,"policy":"Tickets","amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.574287+00', NULL, '01a2c3ae-05b6-7df6-b596-161a12b9de88', 1, 1, true, '01a2c3ae-05b5-7e5b-a3d0-91baf7c9bdd6', 'create', '', 'WAIT_PAY', 'api', 'checkout-1', 'purchase.order.created', NULL, '/shop/lapsecreated.574287purchase1c-2".574287null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.57705+00', NULL, '01a2c3ae-05b9-73ff-a887-6b3349ec4155', 1, 1, true, 'completed', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-05b8-7b2a-af24-091596862ef1', 'purchase.order.created', NULL, '/shop/lapsecreated.57705purchase1A15}].577052026-12-29T21:51:31.577051800000null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.578553+00', NULL, '01a2c3ae-05ba-7bc5-b7bd-c5ce4138dc2d', 2, 2, true, 'completed', 'pay', 'WAIT_PAY', 'PAID', 'api', '01a2c3ae-05ba-7017-8ad5-a754d25e1d6f', 'purchase.order.changed', NULL, '/shop/lapsechanged.578553purchase2A15}].57705,"payments":[{"status":"counted","at":".578553Z"}]"WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.581288+00', NULL, '01a2c3ae-05bd-76ba-8c1c-0d9baabc9a97', 3, 3, true, 'completed', 'ship', 'PAID', 'SHIPPED', 'api', '01a2c3ae-05bc-7d1a-896b-f8d79d4497b2', 'purchase.order.changed', NULL, '/shop/lapsechanged.581288purchase3A15}].577052027-01-08T21:21:31.581288864000000,"payments":[{"status":"counted","at":".578553Z"}]"PAID"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.583445+00', NULL, '01a2c3ae-05bf-7930-a8c1-9b0201b74228', 4, 4, true, 'completed', 'complete', 'SHIPPED', 'COMPLETED', 'api', '01a2c3ae-05bf-7150-a04c-712c12636465', 'purchase.order.changed', NULL, '/shop/lapsechanged.583445purchase4A15}].57705,"payments":[{"status":"counted","at":".578553Z"}]"SHIPPED"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.585382+00', NULL, '01a2c3ae-05c1-78d5-8cd5-a3e1c522a470', 1, 1, true, 'timed-out', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-05c1-71fa-8644-02e9b5e4d3c0', 'purchase.order.created', NULL, '/shop/lapsecreated.585382purchase1990CNY"A11}].5853822026-12-29T21:21:32.5853821000,"amount_paid":0null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.587123+00', NULL, '01a2c3ae-05c3-74a6-b4af-5ef54017f801', 1, 1, true, 'awaits-approval', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-05c2-74a1-8ad6-66c0fc6d74db', 'purchase.order.created', NULL, '/shop/lapsecreated.587123purchase1c-3".587123null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.59333+00', NULL, '01a2c3ae-05c9-766d-90ed-e495d3b03faa', 1, 1, true, 'open-refund', 'create', '', 'REQUESTED', 'api', '01a2c3ae-05c9-713a-8fd5-6d9d13f30011', 'refund.order.created', NULL, '/shop/lapsecreated.59333refund1.593332036-12-26T21:21:31.59333315360000000null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.594938+00', NULL, '01a2c3ae-05cb-704a-a004-2f6ed9015437', 1, 1, true, 'refunded', 'create', '', 'REQUESTED', 'api', '01a2c3ae-05ca-7a5c-be12-d4c36ebc0420', 'refund.order.created', NULL, '/shop/lapsecreated.594938refund1.5949382026-12-29T21:21:32.5949381000null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.595893+00', NULL, '01a2c3ae-05cb-7f0d-b90a-35902bae2302', 1, 1, true, 'no-show', 'create', '', 'CREATED', 'api', '01a2c3ae-05cb-79cc-8a7a-a0c3311e622d', 'ride.order.created', NULL, '/shop/lapsecreated.595893ride1c-1"CNY".595893,"driver_id":null,"arrived_at":null0,"no_fault":falsenull]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.598335+00', NULL, '01a2c3ae-05ce-7665-98b0-8383cfb94476', 2, 2, true, 'no-show', 'accept', 'CREATED', 'ACCEPTED', 'api', '01a2c3ae-05cd-7f39-8dfc-2dfba78f0fb7', 'ride.order.changed', NULL, '/shop/lapsechanged.598335ride2c-1"CNY".595893,"driver_id":"d-no-show","arrived_at":null0,"no_fault":false"CREATED"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.599422+00', NULL, '01a2c3ae-05cf-7789-8a08-7a3b76e1bb7e', 3, 3, true, 'no-show', 'driver-arrived', 'ACCEPTED', 'DRIVER_ARRIVED', 'api', '01a2c3ae-05cf-7231-b6b1-a1a2c19a5f90', 'ride.order.changed', NULL, '/shop/lapsechanged.599422ride3c-1"CNY".5958932026-12-29T21:21:32.5994221000,"driver_id":"d-no-show","arrived_at":".599422Z"0,"no_fault":false"ACCEPTED"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.600548+00', NULL, '01a2c3ae-05d0-79cd-abb4-adba872464f8', 1, 1, true, 'finished-ride', 'create', '', 'CREATED', 'api', '01a2c3ae-05d0-7461-a3bb-cf58fa3a4b49', 'ride.order.created', NULL, '/shop/lapsecreated.600548ride1c-1"CNY".600548,"driver_id":null,"arrived_at":null0,"no_fault":falsenull]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.604028+00', NULL, '01a2c3ae-05d4-7237-9f38-160a83eb633b', 2, 2, true, 'finished-ride', 'accept', 'CREATED', 'ACCEPTED', 'api', '01a2c3ae-05d1-78e9-b33e-674bab51e00c', 'ride.order.changed', NULL, '/shop/lapsechanged.604028ride2c-1"CNY".600548,"driver_id":"d-finished-ride","arrived_at":null0,"no_fault":false"CREATED"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.606784+00', NULL, '01a2c3ae-05d6-7da5-8263-a9eb79dfd80d', 3, 3, true, 'finished-ride', 'driver-arrived', 'ACCEPTED', 'DRIVER_ARRIVED', 'api', '01a2c3ae-05d6-7705-86c0-4ceb75da3422', 'ride.order.changed', NULL, '/shop/lapsechanged.606784ride3c-1"CNY".6005482026-12-29T22:21:31.6067843600000,"driver_id":"d-finished-ride","arrived_at":".606784Z"0,"no_fault":false"ACCEPTED"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.608863+00', NULL, '01a2c3ae-05d8-7e88-8081-1f5b7c6eba60', 1, 1, true, 'open-ride', 'create', '', 'CREATED', 'api', '01a2c3ae-05d8-78bc-960d-7584e2356d65', 'ride.order.created', NULL, '/shop/lapsecreated.608863ride1c-1"CNY".608863,"driver_id":null,"arrived_at":null0,"no_fault":falsenull]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.610348+00', NULL, '01a2c3ae-05da-7687-9b71-9ee0ec279af9', 2, 2, true, 'open-ride', 'accept', 'CREATED', 'ACCEPTED', 'api', '01a2c3ae-05da-70ff-83d1-36c105fecacf', 'ride.order.changed', NULL, '/shop/lapsechanged.610348ride2c-1"CNY".608863,"driver_id":"d-open-ride","arrived_at":null0,"no_fault":false"CREATED"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.611394+00', NULL, '01a2c3ae-05db-7710-b032-bdeca3cb6f58', 3, 3, true, 'open-ride', 'driver-arrived', 'ACCEPTED', 'DRIVER_ARRIVED', 'api', '01a2c3ae-05db-716c-aa95-18454730fccd', 'ride.order.changed', NULL, '/shop/lapsechanged.611394ride3c-1"CNY".6088632036-12-26T21:21:31.611394315360000000,"driver_id":"d-open-ride","arrived_at":".611394Z"0,"no_fault":false"ACCEPTED"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.612675+00', NULL, '01a2c3ae-05dc-7bad-96c2-6ca1aca32933', 4, 4, true, 'finished-ride', 'passenger-onboard', 'DRIVER_ARRIVED', 'TRIP_STARTED', 'api', '01a2c3ae-05dc-7440-9402-0f2d2ee15380', 'ride.order.changed', NULL, '/shop/lapsechanged.612675ride4c-1"CNY".600548,"driver_id":"d-finished-ride","arrived_at":".606784Z"0,"no_fault":false"DRIVER_ARRIVED"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:31.613737+00', NULL, '01a2c3ae-05dd-7c28-aee6-dffd421e83b7', 5, 5, true, 'finished-ride', 'finish', 'TRIP_STARTED', 'TRIP_FINISHED', 'api', '01a2c3ae-05dd-7661-b3aa-c0ed1e606f53', 'ride.order.changed', NULL, '/shop/lapsechanged.613737ride5c-1"CNY".600548,"driver_id":"d-finished-ride","arrived_at":".606784Z"0,"no_fault":false"TRIP_STARTED"{"kind":"driver","id":"d-finished-ride1}]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:32.595656+00', '2026-12-29 21:21:32.585382+00', '01a2c3ae-09b4-7e17-be8f-2f78cb46443a', 2, 2, true, 'timed-out', 'timeout', 'WAIT_PAY', 'CANCELLED', 'timer', '01a2c3ae-09b1-7a6d-95e7-33c6b0398866', 'purchase.order.cancelled', NULL, '/shop/lapsecancelled.595656purchase2990CNY"A11}]2026-12-29T21:21:31.585382,"amount_paid":0.595656TIMEOUT""WAIT_PAY"{"kind":"stock","id":"A11}]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:32.600619+00', '2026-12-29 21:21:32.594938+00', '01a2c3ae-09b8-7d14-be94-453d1432fe0f', 2, 2, true, 'refunded', 'timeout', 'REQUESTED', 'REFUNDED', 'timer', '01a2c3ae-09b7-7700-9ec2-112b58ec9d4e', 'refund.order.changed', NULL, '/shop/lapsechanged.600619refund22026-12-29T21:21:31.594938"REQUESTED"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:32.604864+00', '2026-12-29 21:21:32.599422+00', '01a2c3ae-09bd-71b2-88ad-3bd5e9901299', 4, 4, true, 'no-show', 'timeout', 'DRIVER_ARRIVED', 'CANCELLED', 'timer', '01a2c3ae-09bc-7507-b870-0ecddd3c683e', 'ride.order.cancelled', NULL, '/shop/lapsecancelled.604864ride4c-1"CNY"2026-12-29T21:21:31.595893.604864TIMEOUT","driver_id":"d-no-show","arrived_at":"2026-12-29T21:21:31.599422Z"500,"no_fault":true"DRIVER_ARRIVED"{"kind":"driver","id":"d-no-show1}]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:32.64485+00', NULL, '01a2c3ae-09e5-7845-a561-ed2a92cd5fef', 3, 2, false, 'timed-out', 'pay', 'CANCELLED', 'CANCELLED', 'api', '01a2c3ae-09e4-75b3-9ac2-4aff74766304', 'purchase.order.refund_required', NULL, '/shop/lapserefund_required.64485purchase2990CNY"A11}]2026-12-29T21:21:31.585382,"payments":[{"provider":"stripe","reference":"pi_2","status":"refund_required","at":".64485Z"}],"amount_paid":0.595656TIMEOUT"},"payment":{"provider":"stripe","reference":"pi_2"},"reason":"late_payment"}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:32.805581+00', NULL, '01a2c3ae-0a85-7b25-9260-aa40db7b9dfc', 1, 1, true, 'notice-dead', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-0a85-70a2-a6c5-55496418a3fd', 'purchase.order.created', NULL, '/shop/lapsecreated.805581purchase1.8055812026-12-29T21:51:32.8055811800000null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:32.810102+00', NULL, '01a2c3ae-0a8a-7316-9878-4431ef820825', 2, 2, true, 'notice-dead', 'cancel', 'WAIT_PAY', 'CANCELLED', 'api', '01a2c3ae-0a89-7824-b0f0-cd8037a8531e', 'purchase.order.cancelled', NULL, '/shop/lapsecancelled.810102purchase2.805581.810102CUSTOMER""WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:34.716935+00', NULL, '01a2c3ae-11fd-72ec-af57-5d076985e106', 1, 1, true, 'notice-retrying', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-11fc-7639-8d04-71518e90864d', 'purchase.order.created', NULL, '/shop/lapsecreated.716935purchase1.7169352026-12-29T21:51:34.7169351800000null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:34.718461+00', NULL, '01a2c3ae-11fe-7826-9a88-2fae48409b67', 2, 2, true, 'notice-retrying', 'cancel', 'WAIT_PAY', 'CANCELLED', 'api', '01a2c3ae-11fe-7158-820b-46f2cd750372', 'purchase.order.cancelled', NULL, '/shop/lapsecancelled.718461purchase2.716935.718461CUSTOMER""WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:34.939532+00', NULL, '01a2c3ae-12db-7bd8-9a9c-75479b0423c6', 1, 1, true, 'notice-unsorted', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-12db-7014-ba3e-d8efbeb9d97d', 'purchase.order.created', NULL, '/shop/lapsecreated.939532purchase1.9395322026-12-29T21:51:34.9395321800000null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:34.941184+00', NULL, '01a2c3ae-12dd-73f0-863d-901797792641', 2, 2, true, 'notice-unsorted', 'cancel', 'WAIT_PAY', 'CANCELLED', 'api', '01a2c3ae-12dc-7b51-ac3c-2d19db9647cd', 'purchase.order.cancelled', NULL, '/shop/lapsecancelled.941184purchase2.939532.941184CUSTOMER""WAIT_PAY"]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:34.943684+00', NULL, '01a2c3ae-12e0-7273-b54a-488e008f3c07', 1, 1, true, 'due', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-12df-75ad-9161-3331348c0a73', 'purchase.order.created', NULL, '/shop/lapsecreated.943684purchase1A13}],"holds":[{"kind":"coupon","id":"SAVE51}].9436842026-12-29T21:21:35.9436841000null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:34.947733+00', NULL, '01a2c3ae-12e4-71fc-a907-9a5180ff46c2', 1, 1, true, 'paid-in-flight', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-12e3-74de-9f8b-7a016b0c8f40', 'purchase.order.created', NULL, '/shop/lapsecreated.947733purchase1A13}],"holds":[{"kind":"coupon","id":"SAVE51}].9477332026-12-29T21:21:35.9477331000null]}}');
INSERT INTO public.history_packed (at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id, event_key, traceparent, event) VALUES ('2026-12-29 21:21:35.015374+00', NULL, '01a2c3ae-1328-7b48-8dc4-0b919680c9d3', 1, 1, true, 'unpublished', 'create', '', 'WAIT_PAY', 'api', '01a2c3ae-1325-7675-ac76-323a445e03ff', 'purchase.order.created', NULL, '/shop/lapsecreated.015374purchase1.0153742026-12-29T21:21:36.0153741000null]}}');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (1, 0, true, '2026-12-29 21:21:31.178681');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (2, 1, true, '2026-12-29 21:21:31.185681');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (3, 2, true, '2026-12-29 21:21:31.259256');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (4, 3, true, '2026-12-29 21:21:31.268691');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (5, 4, true, '2026-12-29 21:21:31.273453');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (6, 5, true, '2026-12-29 21:21:31.294154');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (7, 6, true, '2026-12-29 21:21:31.305298');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (8, 7, true, '2026-12-29 21:21:31.310249');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (9, 8, true, '2026-12-29 21:21:31.323956');
INSERT INTO public.lapse_migrations (id, version_id, is_applied, tstamp) VALUES (10, 9, true, '2026-12-29 21:21:31.33774');
INSERT INTO public.ledger (id, order_id, driver_id, customer_id, no_shows, amount, currency, no_show_at, at) VALUES ('4a3306fa-07d2-49c9-b574-ac5bb2e98db2', 'no-show', 'd-no-show', 'c-1', 1, 500, 'CNY', '2026-12-29 21:21:32.604864+00', '2026-12-29 21:21:32.604864+00');
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('open-purchase', 'purchase', 'WAIT_PAY', 1, 1, 0, '2026-12-29 21:21:31.569974+00', NULL, '2036-12-26 21:21:31.569974+00', '2036-12-25 21:21:31.569974+00', NULL, 'c-1', NULL, '{"amount":2590,"currency":"CNY","items":[{"sku":"A1","quantity":2,"category":"tickets"}],"holds":[{"kind":"points","id":"c-1","quantity":300}],"labels":{"City":"上海"},"payment":{"provider":"stripe","reference":"pi_1"},"metadata":{"note":"it''s \"fragile\" \\ \u003cb\u003e"}}', '{"print":"76Fy1RlCvJEX","timer":{"started_at":"2026-12-29T21:21:31.569974Z","policy":"Tickets","remind_before":86400000000000,"remind_due":true},"stock":{"phase":"held","counted":["A1"]},"window":{"policy":"Tickets","start":0}}', 0, NULL, 2590, 2, 1, false, NULL, 'CNY', 'Tickets', 'A1', 'tickets', '{"City": "上海"}', NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('01a2c3ae-05b5-7e5b-a3d0-91baf7c9bdd6', 'purchase', 'WAIT_PAY', 1, 1, 0, '2026-12-29 21:21:31.574287+00', NULL, NULL, NULL, NULL, 'c-2', NULL, '{}', '{"print":"tPlP4KCB8TeY","timing_print":"4YavgaUE3b-1","timer":{"started_at":"2026-12-29T21:21:31.574287Z","own":true,"remind_before":60000000000},"window":{"start":0}}', 0, NULL, NULL, 0, 1, false, NULL, '', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('completed', 'purchase', 'COMPLETED', 4, 4, 0, '2026-12-29 21:21:31.57705+00', '2026-12-29 21:21:31.583445+00', NULL, NULL, NULL, NULL, NULL, '{"items":[{"sku":"A1","quantity":5}]}', '{"print":"hNTX6j61W-iu","stock":{"phase":"taken","counted":["A1"]},"pay":{"paid":true,"received":[{"at":"2026-12-29T21:21:31.578553Z"}]},"window":{"start":0,"answer":1}}', 0, 1, NULL, 5, 4, true, NULL, '', '', 'A10', '0', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('awaits-approval', 'purchase', 'WAIT_PAY', 1, 1, 0, '2026-12-29 21:21:31.587123+00', NULL, NULL, NULL, NULL, 'c-3', NULL, '{}', '{"print":"z4ccdIgeG5ue","timing_print":"4YavgaUE3b-1","timer":{"started_at":"2026-12-29T21:21:31.587123Z","own":true,"remind_before":60000000000},"window":{"start":0}}', 0, NULL, NULL, 0, 1, false, NULL, '', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('open-refund', 'refund', 'REQUESTED', 1, 1, 0, '2026-12-29 21:21:31.59333+00', NULL, '2036-12-26 21:21:31.59333+00', '2036-12-25 21:21:31.59333+00', NULL, NULL, NULL, '{}', '{"print":"QGN54U7P9tut","timing_print":"EcbC2JixSLrL","timer":{"started_at":"2026-12-29T21:21:31.59333Z","own":true,"remind_before":86400000000000,"remind_due":true},"window":{"start":0}}', 0, NULL, NULL, 0, 1, false, NULL, '', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('open-ride', 'ride', 'DRIVER_ARRIVED', 3, 3, 0, '2026-12-29 21:21:31.608863+00', NULL, '2036-12-26 21:21:31.611394+00', '2036-12-26 21:20:31.611394+00', NULL, 'c-1', 'd-open-ride', '{"currency":"CNY"}', '{"print":"dU25iT-GmZO6","timer":{"started_at":"2026-12-29T21:21:31.611394Z","own":true,"remind_before":60000000000,"remind_due":true},"ride":{"arrived_at":"2026-12-29T21:21:31.611394Z","waiting":true,"fares":{"free_wait":180000000000,"per_minute":50,"cancel_fee":300,"compensation":500}},"window":{"start":2}}', 2, NULL, NULL, 0, 3, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('finished-ride', 'ride', 'TRIP_FINISHED', 5, 5, 0, '2026-12-29 21:21:31.600548+00', '2026-12-29 21:21:31.613737+00', NULL, NULL, NULL, 'c-1', 'd-finished-ride', '{"currency":"CNY"}', '{"print":"dU25iT-GmZO6","ride":{"arrived_at":"2026-12-29T21:21:31.606784Z","fares":{"free_wait":180000000000,"per_minute":50,"cancel_fee":300,"compensation":500}},"window":{"start":6,"answer":12}}', 6, 12, NULL, 0, 5, false, NULL, 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('refunded', 'refund', 'REFUNDED', 2, 2, 0, '2026-12-29 21:21:31.594938+00', '2026-12-29 21:21:32.600619+00', NULL, NULL, NULL, NULL, NULL, '{}', '{"print":"QGN54U7P9tut","timing_print":"3YNQcJX0FHpI","window":{"start":0}}', 0, NULL, NULL, 0, 2, false, NULL, '', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('no-show', 'ride', 'CANCELLED', 4, 4, 0, '2026-12-29 21:21:31.595893+00', '2026-12-29 21:21:32.604864+00', NULL, NULL, NULL, 'c-1', 'd-no-show', '{"currency":"CNY"}', '{"print":"dU25iT-GmZO6","cancel":{"type":"TIMEOUT","from":"DRIVER_ARRIVED"},"ride":{"arrived_at":"2026-12-29T21:21:31.599422Z","fares":{"free_wait":180000000000,"per_minute":50,"cancel_fee":300,"compensation":500},"compensation":500,"no_fault":true},"window":{"start":3}}', 3, NULL, NULL, 0, 4, false, 'TIMEOUT', 'CNY', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('timed-out', 'purchase', 'CANCELLED', 2, 3, 0, '2026-12-29 21:21:31.585382+00', '2026-12-29 21:21:32.595656+00', NULL, NULL, NULL, NULL, NULL, '{"amount":990,"currency":"CNY","items":[{"sku":"A1","quantity":1}]}', '{"print":"91Bh6GzFSFFj","timing_print":"MBw2xNdCgqDp","cancel":{"type":"TIMEOUT","from":"WAIT_PAY"},"stock":{"phase":"released","counted":["A1"]},"pay":{"refunded":["pi_2"],"received":[{"provider":"stripe","reference":"pi_2","at":"2026-12-29T21:21:32.64485Z","refund":"late_payment"}]},"window":{"start":0,"answer":1059}}', 0, 1059, 990, 1, 3, false, 'TIMEOUT', 'CNY', '', 'A1', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('notice-dead', 'purchase', 'CANCELLED', 2, 2, 0, '2026-12-29 21:21:32.805581+00', '2026-12-29 21:21:32.810102+00', NULL, NULL, NULL, NULL, NULL, '{}', '{"print":"HJZb57JyiWHd","cancel":{"type":"CUSTOMER","from":"WAIT_PAY"},"window":{"start":0}}', 0, NULL, NULL, 0, 2, false, 'CUSTOMER', '', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('notice-retrying', 'purchase', 'CANCELLED', 2, 2, 0, '2026-12-29 21:21:34.716935+00', '2026-12-29 21:21:34.718461+00', NULL, NULL, NULL, NULL, NULL, '{}', '{"print":"HJZb57JyiWHd","cancel":{"type":"CUSTOMER","from":"WAIT_PAY"},"window":{"start":0}}', 0, NULL, NULL, 0, 2, false, 'CUSTOMER', '', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('notice-unsorted', 'purchase', 'CANCELLED', 2, 2, 0, '2026-12-29 21:21:34.939532+00', '2026-12-29 21:21:34.941184+00', NULL, NULL, NULL, NULL, NULL, '{}', '{"print":"HJZb57JyiWHd","cancel":{"type":"CUSTOMER","from":"WAIT_PAY"},"window":{"start":0}}', 0, NULL, NULL, 0, 2, false, 'CUSTOMER', '', '', '', '', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('due', 'purchase', 'WAIT_PAY', 1, 1, 0, '2026-12-29 21:21:34.943684+00', NULL, '2026-12-29 21:21:35.943684+00', '2026-12-29 21:21:35.943684+00', NULL, NULL, NULL, '{"items":[{"sku":"A1","quantity":3}],"holds":[{"kind":"coupon","id":"SAVE5","quantity":1}]}', '{"print":"SxdlpCh-VWdc","timing_print":"MBw2xNdCgqDp","timer":{"started_at":"2026-12-29T21:21:34.943684Z","own":true,"remind_before":60000000000},"stock":{"phase":"held","counted":["A1"]},"window":{"start":0}}', 0, NULL, NULL, 3, 1, false, NULL, '', '', 'A10', '0', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('paid-in-flight', 'purchase', 'WAIT_PAY', 1, 1, 0, '2026-12-29 21:21:34.947733+00', NULL, '2026-12-29 21:21:35.947733+00', '2026-12-29 21:21:35.947733+00', NULL, NULL, NULL, '{"items":[{"sku":"A1","quantity":3}],"holds":[{"kind":"coupon","id":"SAVE5","quantity":1}]}', '{"print":"SxdlpCh-VWdc","timing_print":"MBw2xNdCgqDp","timer":{"started_at":"2026-12-29T21:21:34.947733Z","own":true,"remind_before":60000000000},"stock":{"phase":"held","counted":["A1"]},"window":{"start":0}}', 0, NULL, NULL, 3, 1, false, NULL, '', '', 'A10', '0', NULL, NULL);
INSERT INTO public.orders (id, flow, status, version, last_seq, attempts, created_at, finished_at, deadline, wake_at, check_at, customer_id, driver_id, details, state, summary_start, summary_answer, summary_amount, summary_units, summary_seq, summary_paid, summary_cancel, summary_currency, summary_policy, summary_skus, summary_categories, summary_labels, watch) VALUES ('unpublished', 'purchase', 'WAIT_PAY', 1, 1, 0, '2026-12-29 21:21:35.015374+00', NULL, '2026-12-29 21:21:36.015374+00', '2026-12-29 21:21:36.015374+00', NULL, NULL, NULL, '{}', '{"print":"HJZb57JyiWHd","timing_print":"MBw2xNdCgqDp","timer":{"started_at":"2026-12-29T21:21:35.015374Z","own":true,"remind_before":60000000000},"window":{"start":0}}', 0, NULL, NULL, 0, 1, false, NULL, '', '', '', '', NULL, NULL);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-3984211893987308421, 'notices', '2026-12-29 21:21:34.716935+00', '2026-12-29 21:21:35.911404+00', 1, 1, 'the endpoint answered 500 Internal Server Error', '{notice-retrying}', '{2}', '{purchase.order.cancelled}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-306926951802463132, '', '2026-12-29 21:21:34.939532+00', '2026-12-29 21:21:34.939532+00', 0, 1, '', '{notice-unsorted}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-306926951802463131, '', '2026-12-29 21:21:34.941184+00', '2026-12-29 21:21:34.941184+00', 0, 1, '', '{notice-unsorted}', '{2}', '{purchase.order.cancelled}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-306926951802463130, '', '2026-12-29 21:21:34.943684+00', '2026-12-29 21:21:34.943684+00', 0, 1, '', '{due}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-306926951802463129, '', '2026-12-29 21:21:34.947733+00', '2026-12-29 21:21:34.947733+00', 0, 1, '', '{paid-in-flight}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.outbox (id, subscription, created_at, next_at, attempts, size, last_error, order_ids, seqs, event_keys, leased) OVERRIDING SYSTEM VALUE VALUES (-158497871219647732, '', '2026-12-29 21:21:35.015374+00', '2026-12-29 21:21:35.015374+00', 0, 1, '', '{unpublished}', '{1}', '{purchase.order.created}', false);
INSERT INTO public.parked (order_id, request_id, arrival, parked_at, retry_at, input) OVERRIDING SYSTEM VALUE VALUES ('paid-early', 'e-2', 2, '2026-12-29 21:21:34.942457+00', '2026-12-29 21:21:34.942457+00', '{"op":"action","order_id":"paid-early","request_id":"e-2","source":"upstream","action":"pay","details":{"payment":{"provider":"stripe","reference":"pi_3"}},"received_at":"2026-12-29T21:21:34.942457Z","origin":{"body":"eyJldmVudF9pZCI6ImUtMiIsIm9yZGVyX2lkIjoicGFpZC1lYXJseSIsImFjdGlvbiI6InBheSIsInBheW1lbnQiOnsicHJvdmlkZXIiOiJzdHJpcGUiLCJyZWZlcmVuY2UiOiJwaV8zIn19"}}');
INSERT INTO public.parts (kind, name, settings, added_at, seen_at) VALUES ('subscription', 'notices', '{"name":"notices","patterns":["*.order.cancelled"],"webhook":true}', '2026-12-29 21:21:31.353365+00', '2026-12-29 21:21:34.694336+00');
INSERT INTO public.parts (kind, name, settings, added_at, seen_at) VALUES ('broker', '', '{}', '2026-12-29 21:21:31.353365+00', '2026-12-29 21:21:34.694336+00');
INSERT INTO public.policies (name, policy) VALUES ('Tickets', '{"name":"Tickets","flow":"purchase","status":"WAIT_PAY","priority":0,"match":{"category":"tickets"},"timeout":"3650d","remind_before":"1d"}');
INSERT INTO public.policies (name, policy) VALUES ('rides', '{"name":"rides","flow":"ride","status":"DRIVER_ARRIVED","priority":0,"wait_fee_per_minute":50,"cancel_fee":300,"compensation":500}');
INSERT INTO public.preview_items (preview, id, version) VALUES ('6d5cb808-e703-4f80-8fce-8c720a11db16', 'awaits-approval', 1);
INSERT INTO public.previews (id, action, request, created_at, started_at, result) VALUES ('6d5cb808-e703-4f80-8fce-8c720a11db16', 'cancel', '{"customer_id":"c-3","until":"2026-12-29T21:21:31.588973Z"}', '2026-12-29 21:21:31.589019+00', NULL, NULL);
INSERT INTO public.receipts (at, subscription, event_ids) VALUES ('2026-12-29 21:21:31.763711+00', 'exchange', '{01a2c3ae-05b2-7c41-8b96-557c4b08aaf7,01a2c3ae-05b6-7df6-b596-161a12b9de88,01a2c3ae-05b9-73ff-a887-6b3349ec4155,01a2c3ae-05ba-7bc5-b7bd-c5ce4138dc2d,01a2c3ae-05bd-76ba-8c1c-0d9baabc9a97,01a2c3ae-05bf-7930-a8c1-9b0201b74228,01a2c3ae-05c1-78d5-8cd5-a3e1c522a470,01a2c3ae-05c3-74a6-b4af-5ef54017f801,01a2c3ae-05c9-766d-90ed-e495d3b03faa,01a2c3ae-05cb-704a-a004-2f6ed9015437,01a2c3ae-05cb-7f0d-b90a-35902bae2302,01a2c3ae-05ce-7665-98b0-8383cfb94476,01a2c3ae-05cf-7789-8a08-7a3b76e1bb7e,01a2c3ae-05d0-79cd-abb4-adba872464f8,01a2c3ae-05d4-7237-9f38-160a83eb633b,01a2c3ae-05d6-7da5-8263-a9eb79dfd80d,01a2c3ae-05d8-7e88-8081-1f5b7c6eba60,01a2c3ae-05da-7687-9b71-9ee0ec279af9,01a2c3ae-05db-7710-b032-bdeca3cb6f58,01a2c3ae-05dc-7bad-96c2-6ca1aca32933,01a2c3ae-05dd-7c28-aee6-dffd421e83b7}');
INSERT INTO public.receipts (at, subscription, event_ids) VALUES ('2026-12-29 21:21:32.600656+00', 'notices', '{01a2c3ae-09b4-7e17-be8f-2f78cb46443a}');
INSERT INTO public.receipts (at, subscription, event_ids) VALUES ('2026-12-29 21:21:32.60283+00', 'exchange', '{01a2c3ae-09b4-7e17-be8f-2f78cb46443a}');
INSERT INTO public.receipts (at, subscription, event_ids) VALUES ('2026-12-29 21:21:32.622723+00', 'notices', '{01a2c3ae-09bd-71b2-88ad-3bd5e9901299}');
INSERT INTO public.receipts (at, subscription, event_ids) VALUES ('2026-12-29 21:21:32.624247+00', 'exchange', '{01a2c3ae-09b8-7d14-be94-453d1432fe0f,01a2c3ae-09bd-71b2-88ad-3bd5e9901299}');
INSERT INTO public.receipts (at, subscription, event_ids) VALUES ('2026-12-29 21:21:32.775529+00', 'exchange', '{01a2c3ae-09e5-7845-a561-ed2a92cd5fef}');
INSERT INTO public.receipts (at, subscription, event_ids) VALUES ('2026-12-29 21:21:32.820877+00', 'notices', '{01a2c3ae-0a8a-7316-9878-4431ef820825}');
INSERT INTO public.receipts (at, subscription, event_ids) VALUES ('2026-12-29 21:21:32.823886+00', 'exchange', '{01a2c3ae-0a85-7b25-9260-aa40db7b9dfc,01a2c3ae-0a8a-7316-9878-4431ef820825}');
INSERT INTO public.receipts (at, subscription, event_ids) VALUES ('2026-12-29 21:21:34.914146+00', 'exchange', '{01a2c3ae-11fd-72ec-af57-5d076985e106,01a2c3ae-11fe-7826-9a88-2fae48409b67}');
INSERT INTO public.reconciliation (one, leased_until, checked_at, report) VALUES (true, '1970-01-01 00:00:00+00', NULL, NULL);
INSERT INTO public.refunds (id, order_id, reason, provider, reference, amount, currency, at, resolved_at, resolved_by, withdrawn) OVERRIDING SYSTEM VALUE VALUES (1, 'timed-out', 'late_payment', 'stripe', 'pi_2', 990, 'CNY', '2026-12-29 21:21:32.64485+00', NULL, NULL, false);
INSERT INTO public.requests (key, fingerprint, at, result) VALUES ('checkout-1', 'Ik1LhpnukymP', '2026-12-29 21:21:31.574287+00', '{"outcome":"applied","order":{"id":"01a2c3ae-05b5-7e5b-a3d0-91baf7c9bdd6","flow":"purchase","status":"WAIT_PAY","version":1,"customer_id":"c-2","created_at":"2026-12-29T21:21:31.574287Z","deadline":null,"remaining_ms":null,"cancelled_at":null,"cancel_type":null}}');
INSERT INTO public.routing (one, settings) VALUES (true, '{"subscriptions":[{"name":"exchange","patterns":["#"]},{"name":"notices","patterns":["*.order.cancelled"],"webhook":true}],"sources":null,"time_zone":"Asia/Shanghai","receipts":true}');
INSERT INTO public.stock (sku, on_hand, held) VALUES ('A1', 95, 8);
INSERT INTO public.subscriptions (name, route, owed_since, down_since, probe_at, unreachable, last_error, failed_at, test_id, test_state, test_detail) VALUES ('exchange', '{}', '2026-12-29 21:21:31.353365+00', NULL, NULL, false, '', NULL, NULL, '', '');
INSERT INTO public.subscriptions (name, route, owed_since, down_since, probe_at, unreachable, last_error, failed_at, test_id, test_state, test_detail) VALUES ('notices', '{"name":"notices","patterns":["*.order.cancelled"],"webhook":true}', '2026-12-29 21:21:31.353365+00', NULL, NULL, false, 'the endpoint answered 500 Internal Server Error', '2026-12-29 21:21:34.912983+00', NULL, '', '');
INSERT INTO public.wakeups (id, publish_at, first_at, last_at, order_ids) VALUES ('7e3f206a-0141-4492-859b-07f43b88e149', '2036-12-25 20:51:31.569974+00', '2036-12-25 21:21:31.569974+00', '2036-12-25 21:21:31.569974+00', '["open-purchase"]');
INSERT INTO public.wakeups (id, publish_at, first_at, last_at, order_ids) VALUES ('dde8bf10-9ff7-464e-a005-e78e7480eb01', '2027-01-08 20:50:31.581288+00', '2027-01-08 21:20:31.581288+00', '2027-01-08 21:20:31.581288+00', '["completed"]');
INSERT INTO public.wakeups (id, publish_at, first_at, last_at, order_ids) VALUES ('749f4845-4bb3-4f72-bd04-cf52d15a6f29', '2036-12-25 20:51:31.59333+00', '2036-12-25 21:21:31.59333+00', '2036-12-25 21:21:31.59333+00', '["open-refund"]');
INSERT INTO public.wakeups (id, publish_at, first_at, last_at, order_ids) VALUES ('9ea0dc2c-0a69-4754-ac10-924d5afaaddd', '2026-12-29 21:50:31.606784+00', '2026-12-29 22:20:31.606784+00', '2026-12-29 22:20:31.606784+00', '["finished-ride"]');
INSERT INTO public.wakeups (id, publish_at, first_at, last_at, order_ids) VALUES ('d0a028dc-eac1-4fe8-91cf-79746311beae', '2036-12-26 20:50:31.611394+00', '2036-12-26 21:20:31.611394+00', '2036-12-26 21:20:31.611394+00', '["open-ride"]');
INSERT INTO public.wakeups (id, publish_at, first_at, last_at, order_ids) VALUES ('15941c82-8216-4d00-85bf-a4b3bf5cecd7', '2026-12-29 21:21:37.015374+00', '2026-12-29 21:21:36.015374+00', '2026-12-29 21:21:36.015374+00', '["unpublished"]');
SELECT pg_catalog.setval('public.approvals_id_seq', 1, true);
SELECT pg_catalog.setval('public.audit_id_seq', 3, true);
SELECT pg_catalog.setval('public.dead_letters_id_seq', 3, true);
SELECT pg_catalog.setval('public.deferred_id_seq', 1, false);
SELECT pg_catalog.setval('public.lapse_migrations_id_seq', 10, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 1, false);
SELECT pg_catalog.setval('public.parked_arrival_seq', 2, true);
SELECT pg_catalog.setval('public.refunds_id_seq', 1, true);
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
