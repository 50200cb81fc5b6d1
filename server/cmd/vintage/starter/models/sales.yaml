models:
  - name: sales
    grain: one row per order that was not cancelled
    published: true
    fresh_within: ${SALES_FRESH_WITHIN:-26h}
    sources:
      - {alias: o, table: orders}
      - {alias: c, table: customers, parent: o, join: left, condition: c.id = o.customer_id}
    columns:
      - {name: order_id, expr: o.id, key: true}
      - {name: town, expr: c.town}
      - {name: amount, expr: o.amount}
    filters:
      - o.status <> 'cancelled'
    measures:
      - {name: revenue, expr: amount, aggregate: sum}
      - {name: orders, expr: order_id, aggregate: count}
    checks:
      - {kind: not_null, columns: [town]}

rollups:
  - name: sales_by_town
    model: sales
    dimensions: [{name: town}]
    measures: [{name: revenue}, {name: orders}]
