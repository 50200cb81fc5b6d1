groups:
  - name: bakers

managed:
  - name: Waste
    description: What was left unsold at closing, typed in by the bakers.
    writers: [bakers]
    columns:
      - {name: Day, type: date, key: true}
      - {name: Product, type: string, key: true}
      - {name: Quantity, type: integer, required: true}
      - {name: Outcome, type: enum, values: [donated, composted]}
      - {name: Note, type: string}

models:
  - name: waste_value
    description: Unsold goods at their list price.
    grain: one row per day and product
    published: true
    schedule: inputs
    sources:
      - {alias: w, table: waste}
      - {alias: p, table: products, parent: w, join: left, condition: p.code = w.product}
    columns:
      - {name: day, key: true}
      - {name: product, key: true}
      - {name: category}
      - {name: value, expr: p.price * w.quantity}

derived:
  - name: category_summary
    description: Revenue beside the value of what went unsold.
    schedule: inputs
    sql: |
      SELECT r.category, r.revenue, sum(w.value) AS unsold
      FROM revenue_by_category r LEFT JOIN waste_value w USING (category)
      GROUP BY r.category, r.revenue
