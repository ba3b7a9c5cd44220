# A ride service. The tests run it on tables with these columns, in MySQL and PostgreSQL.
watches:
  - name: rides
    url: mysql://lapse:secret@db:3306/rides
    mode: shadow
    table: t_order
    flow: ride
    time_zone: Asia/Shanghai
    currency: CNY
    columns: {order_id: id, status: status, since: arrived_at, driver_id: driver_id, customer_id: passenger_id}
    statuses:
      DRIVER_ARRIVED: [DRIVER_ARRIVED]
      ACCEPTED: [ACCEPTED]
      TRIP_STARTED: [TRIP_STARTED]
      TRIP_FINISHED: [TRIP_FINISHED]
      CANCELLED: [CANCELLED]
    close:
      set: {status: CANCELLED, cancel_type: TIMEOUT}
      stamp: [cancel_time]
      then:
        - UPDATE t_driver SET status = 'IDLE' WHERE id = :driver_id
