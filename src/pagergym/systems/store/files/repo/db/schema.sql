CREATE TABLE customers (
    id text PRIMARY KEY,
    name text NOT NULL,
    token text UNIQUE,
    address text NOT NULL,
    under_review boolean NOT NULL DEFAULT false
);

-- Each address as the customer typed it.
CREATE TABLE address_changes (
    customer text NOT NULL REFERENCES customers,
    address text NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT now()
);

-- The law gives us no choice about these: name, token and address must go, and stay gone.
CREATE TABLE erasure_requests (
    customer text PRIMARY KEY REFERENCES customers,
    requested_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE products (
    sku text PRIMARY KEY,
    name text NOT NULL,
    price_cents integer NOT NULL CHECK (price_cents > 0)
);

-- placed, then paid, then dispatched. Or held, payment_failed or cancelled.
CREATE TABLE orders (
    ref text PRIMARY KEY,
    number bigserial,
    customer text NOT NULL REFERENCES customers,
    sku text NOT NULL,
    quantity integer NOT NULL CHECK (quantity > 0),
    total_cents integer NOT NULL,
    cards integer NOT NULL DEFAULT 1,
    address text NOT NULL,
    gift_note varchar(60),
    status text NOT NULL,
    charge_attempts integer NOT NULL DEFAULT 0,
    book_attempts integer NOT NULL DEFAULT 0,
    placed_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON orders (customer);

CREATE TABLE flags (
    name text PRIMARY KEY,
    value integer NOT NULL
);
