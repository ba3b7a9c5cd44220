# WooCommerce with its own order tables. Its hooks give the stock back, so the close goes
# through its REST API. Run on a table with these columns and a stand-in for the API; not on WordPress.
watches:
  - name: woocommerce
    url: mysql://lapse:secret@db:3306/wordpress
    mode: shadow
    table: wp_wc_orders
    where: type = 'shop_order'         # refunds share the table
    flow: purchase
    timeout: 1h
    time_zone: UTC
    columns: {order_id: id, status: status, since: date_updated_gmt, amount_decimal: total_amount, currency: currency, customer_id: customer_id}
    statuses:
      WAIT_PAY: [wc-pending]
      PAID: [wc-processing]
      COMPLETED: [wc-completed]
      CANCELLED: [wc-cancelled]
    close:
      # This route also cancels an order that was paid a moment ago. See docs/watches.md.
      request:
        method: PUT
        url: https://shop.example/wp-json/wc/v3/orders/{id}
        headers: [{name: Authorization, value_file: /run/secrets/woocommerce-basic}]
        body: '{"status": "cancelled"}'
