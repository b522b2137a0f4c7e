version: 1
data_products:
  customers:
    table: customers
    grain: [id]
    keys: [[email]]
    references: {referrer_id: customers.id}
    variables:
      id: &key {role: dimension, type: integer, nullable: false}
      email: {role: dimension, type: string, nullable: false}
      tier: {role: dimension, type: string, domain: {values: [gold, basic]}}
      referrer_id: {role: dimension, type: integer, nullable: true}
  depots:
    table: depots
    grain: [id]
    variables:
      id: *key
      town: {role: dimension, type: string}
      floor_area: {role: measure, type: integer}
  orders:
    table: orders
    grain: [id]
    references: {depot_id: depots.id, customer_email: customers.email}
    variables:
      id: *key
      customer_email: {role: dimension, type: string}
      depot_id: {role: dimension, type: integer}
      total: {role: measure, type: number}
      placed_at: {role: dimension, type: timestamp}
  lines:
    table: lines
    grain: [order_id, position]
    references: {order_id: orders.id}
    variables:
      order_id: *key
      position: *key
      quantity: {role: measure, type: integer, domain: {min: 1}}
      price: {role: measure, type: number}
  returns:
    table: returns
    grain: [id]
    foreign_keys: [{columns: [order_id, position], product: lines, to: [order_id, position]}]
    variables: {id: *key, order_id: *key, position: *key}
  payments:
    table: payments
    grain: [id]
    references: {order_id: orders.id}
    variables: {id: *key, order_id: *key}
  calendar:
    table: calendar
    grain: [day]
    variables:
      day: {role: dimension, type: date}
  carriers:
    table: carriers
    grain: [id]
    variables: {id: *key}
  parcels:
    table: parcels
    grain: [id]
    variables: {id: *key}
