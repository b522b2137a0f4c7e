SELECT item, SUM(quantity) AS pieces, SUM(unit_cents * quantity) AS list_cents
FROM order_lines
GROUP BY item
ORDER BY pieces DESC;
