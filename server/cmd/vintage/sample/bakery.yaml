models:
  - name: sales
    description: Revenue is the list price times the quantity ordered.
    grain: one row per order
    published: true
    sources:
      - {alias: o, table: orders}
      - {alias: p, table: products, parent: o, join: left, condition: p.code = o.product}
    columns:
      - {name: order_id, expr: o.order_id, key: true}
      - {name: month, expr: "date_trunc('month', o.ordered_on)"}
      - {name: category, expr: p.category}
      - {name: revenue, expr: p.price * o.quantity}
    measures:
      - {name: total_revenue, label: Total revenue, expr: revenue, aggregate: sum}
      - {name: average_order, label: Average order, expr: revenue, aggregate: avg}
    filters:
      - o.quantity > 0

rollups:
  - name: revenue_by_category
    model: sales
    dimensions:
      - {name: category}
    measures:
      - {name: orders, aggregate: count}
      - {name: revenue, aggregate: sum}

datasets:
  - name: bakery
    description: Sales of a made-up bakery.
    members: [sales, revenue_by_category]
