-- name: history
SELECT o.id, c.name AS who FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.id = $1 AND o.at BETWEEN :a AND :b ORDER BY o.at DESC LIMIT 20 OFFSET ?;
SELECT date_trunc('day', at), count(*), sum(total) FROM orders WHERE total >= 1.50 AND at IS NOT NULL GROUP BY 1;
SELECT c.* FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE c.email LIKE 'a%' AND c.id IN (1, 2, ?);
SELECT o.id FROM orders o, order_tags t WHERE t.order_id = o.id AND t.tag = ANY($1);
INSERT INTO order_tags (order_id, tag) VALUES (?, ?) ON CONFLICT DO NOTHING;
UPDATE orders SET total = total + $1, at = now() WHERE id = $2 AND total > 0;
DELETE FROM customers WHERE email = :email;
