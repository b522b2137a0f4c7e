SELECT customer, SUM(total_cents) AS revenue_cents
FROM orders
GROUP BY customer;
