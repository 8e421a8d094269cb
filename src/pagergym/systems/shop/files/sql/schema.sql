CREATE TABLE accounts (
    id serial PRIMARY KEY,
    email text NOT NULL UNIQUE,
    password_hash text NOT NULL,
    balance_cents bigint NOT NULL
);

CREATE TABLE categories (
    id serial PRIMARY KEY,
    name text NOT NULL,
    parent_id integer
);

CREATE TABLE products (
    sku text PRIMARY KEY,
    name text NOT NULL,
    price_cents integer NOT NULL,
    stock integer NOT NULL,
    category_id integer NOT NULL
);

CREATE TABLE orders (
    id serial PRIMARY KEY,
    account_id integer NOT NULL REFERENCES accounts,
    status text NOT NULL,
    total_cents bigint NOT NULL,
    note text NOT NULL
);

CREATE TABLE order_items (
    id serial PRIMARY KEY,
    order_id integer NOT NULL REFERENCES orders,
    sku text NOT NULL,
    quantity integer NOT NULL,
    price_cents integer NOT NULL
);
CREATE INDEX order_items_by_order ON order_items (order_id);

CREATE TABLE charges (
    id serial PRIMARY KEY,
    order_id integer NOT NULL,
    account_id integer NOT NULL,
    amount_cents bigint NOT NULL,
    idempotency_key text UNIQUE
);

CREATE TABLE transfers (
    id serial PRIMARY KEY,
    from_account integer NOT NULL REFERENCES accounts,
    to_account integer NOT NULL REFERENCES accounts,
    amount_cents bigint NOT NULL,
    memo text NOT NULL
);
