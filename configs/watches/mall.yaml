# macrozheng/mall. Run on that project's own dump, in MariaDB 10.11 and MySQL 9.6; not beside the application.
watches:
  - name: mall
    url: mysql://lapse:secret@db:3306/mall
    mode: shadow
    table: oms_order
    where: delete_status = 0
    flow: purchase
    timeout: 2h                        # as normal_order_overtime in oms_order_setting
    time_zone: Asia/Shanghai
    currency: CNY
    columns: {order_id: id, status: status, since: create_time, amount_decimal: pay_amount, customer_id: member_id}
    statuses: {WAIT_PAY: [0], PAID: [1], SHIPPED: [2], COMPLETED: [3], CANCELLED: [4, 5]}
    items: SELECT product_sku_id AS sku, product_quantity AS quantity FROM oms_order_item WHERE order_id = :id
    close:
      set: {status: 4}
      stamp: [modify_time]
      then:
        # Summed first, since an UPDATE changes a SKU once however many lines name it.
        - UPDATE pms_sku_stock s JOIN (SELECT product_sku_id, SUM(product_quantity) AS n FROM oms_order_item
            WHERE order_id = :id GROUP BY product_sku_id) i ON i.product_sku_id = s.id SET s.lock_stock = s.lock_stock - i.n
        - UPDATE sms_coupon_history SET use_status = 0
            WHERE coupon_id = :coupon_id AND member_id = :member_id AND use_status = 1 ORDER BY use_time DESC LIMIT 1
        - UPDATE ums_member SET integration = integration + COALESCE(:use_integration, 0) WHERE id = :member_id
