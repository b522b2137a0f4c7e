-- Refunds are added up for each order first, so that the join repeats no order's total.
WITH refunded AS (SELECT order_id, SUM(cents) AS cents FROM refunds GROUP BY order_id)
SELECT 100.0 * SUM(refunded.cents) / SUM(orders.total_cents) AS refunded_percent
FROM orders LEFT JOIN refunded ON refunded.order_id = orders.id;
