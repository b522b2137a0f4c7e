CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer TEXT NOT NULL,
    coupon_percent INTEGER NOT NULL,
    total_cents INTEGER NOT NULL
);

CREATE TABLE order_lines (
    order_id INTEGER NOT NULL REFERENCES orders,
    item TEXT NOT NULL,
    unit_cents INTEGER NOT NULL,
    quantity INTEGER NOT NULL,
    PRIMARY KEY (order_id, item)
);

CREATE TABLE refunds (
    order_id INTEGER NOT NULL REFERENCES orders,
    item TEXT NOT NULL,
    cents INTEGER NOT NULL,
    PRIMARY KEY (order_id, item)
);
