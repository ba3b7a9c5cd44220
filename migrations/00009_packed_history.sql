-- +goose Up

-- Most of a small event is field names and what its row already says. Each such
-- phrase is stored as one control character, which JSON never contains. The view has
-- the table's old name and gives the event as it was sent, to any release and to people.
ALTER TABLE history RENAME TO history_packed;

CREATE VIEW history AS
SELECT at, deadline, event_id, seq, version, changed, order_id, action, from_status, to_status, source, request_id,
    event_key, traceparent,
    CASE WHEN octet_length(event) >= 2000 THEN event ELSE
        replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(
        replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(event,
            E'\x19', ',"wait_fee":0,"cancel_fee":0,"no_show_fee":0,"compensation":'),
            E'\x18', 'Z","cancel_type":"'),
            E'\x17', ',"cancelled_at":"'),
            E'\x16', ',"cancelled_at":null,"cancel_type":null'),
            E'\x15', 'Z","remaining_ms":'),
            E'\x14', 'Z","deadline":"'),
            E'\x13', 'Z","deadline":null,"remaining_ms":null'),
            E'\x12', ',"created_at":"'),
            E'\x11', '","quantity":'),
            E'\x10', ',"items":[{"sku":"'),
            E'\x0f', ',"currency":"'),
            E'\x0e', ',"amount":'),
            E'\x0c', ',"customer_id":"'),
            E'\x0b', to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS')),
            E'\x08', ',"source":"' || source || '","released":['),
            E'\x07', '},"action":"' || action || '","from":'),
            E'\x06', '","status":"' || to_status || '","version":'),
            E'\x05', '"data":{"order":{"id":"' || order_id || '","flow":"'),
            E'\x04', 'Z","datacontenttype":"application/json",'),
            E'\x03', '","subject":"' || order_id || '","time":"'),
            E'\x02', '","type":"order.'),
            E'\x01', '{"specversion":"1.0","id":"' || event_id::text || '","source":"')
    END AS event
FROM history_packed;

CREATE RULE stored_as_given AS ON INSERT TO history DO INSTEAD INSERT INTO history_packed VALUES (NEW.*);

-- Whoever could use the table can use the view.
-- +goose StatementBegin
DO $$
DECLARE
    granted record;
BEGIN
    FOR granted IN SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
        WHERE oid = 'history_packed'::regclass AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')
    LOOP
        EXECUTE format('GRANT %s ON history TO %s', granted.privilege_type, granted.role);
    END LOOP;
END $$;
-- +goose StatementEnd

-- +goose Down
UPDATE history_packed p SET event = h.event FROM history h WHERE (h.order_id, h.seq) = (p.order_id, p.seq) AND h.event <> p.event;
DROP VIEW history;
ALTER TABLE history_packed RENAME TO history;
