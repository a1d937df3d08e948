-- Runs as it is on SQLite, PostgreSQL and MariaDB, once BYTES and INSTANT are given a type.
CREATE TABLE customer (id bigint PRIMARY KEY, name varchar(80) NOT NULL, email varchar(80) NOT NULL UNIQUE);
CREATE TABLE product (id bigint PRIMARY KEY, title varchar(80) NOT NULL, price decimal(10, 2) NOT NULL, picture BYTES);
CREATE TABLE tag (id bigint PRIMARY KEY, label varchar(40) NOT NULL);
CREATE TABLE product_tag (
  product_id bigint NOT NULL, tag_id bigint NOT NULL, PRIMARY KEY (product_id, tag_id),
  FOREIGN KEY (product_id) REFERENCES product (id), FOREIGN KEY (tag_id) REFERENCES tag (id)
);
CREATE TABLE purchase (
  id bigint PRIMARY KEY, customer_id bigint NOT NULL, placed_at INSTANT NOT NULL,
  FOREIGN KEY (customer_id) REFERENCES customer (id)
);
CREATE TABLE line (
  purchase_id bigint NOT NULL, position int NOT NULL, product_id bigint NOT NULL, quantity int NOT NULL,
  PRIMARY KEY (purchase_id, position),
  FOREIGN KEY (purchase_id) REFERENCES purchase (id) ON DELETE CASCADE, FOREIGN KEY (product_id) REFERENCES product (id)
);

INSERT INTO customer VALUES (1, 'Zoë #1: {a}', 'zoe@example.com'), (-2, '', 'it''s@example.com'), (3, 'No purchases', 'x');
INSERT INTO product VALUES (1, 'Tea', 0.10, 'ab'), (2, '茶', 99999999.99, NULL), (3, 'Refund', -5, '');
INSERT INTO tag VALUES (1, 'hot'), (2, 'unused');
INSERT INTO product_tag VALUES (1, 1), (2, 1);
INSERT INTO purchase VALUES
  (1, 1, '2024-02-29 23:59:59.999'), (2, 1, '1969-12-31 00:00:00'), (3, 1, '2024-03-01 00:00:00'), (4, -2, '2024-03-01 00:00:00');
INSERT INTO line VALUES (1, 1, 1, 2), (1, 2, 2, 1), (2, 1, 1, 40), (4, 7, 3, 1);
