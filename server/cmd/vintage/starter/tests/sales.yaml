tests:
  - name: a cancelled order is no sale
    table: sales
    given:
      customers: [{id: 1, town: Bath}]
      orders:
        - {id: 1, customer_id: 1, status: paid, amount: 4.50}
        - {id: 2, customer_id: 1, status: cancelled, amount: 9.00}
    expect:
      - {order_id: 1, town: Bath, amount: 4.50}
