CREATE ROLE {{user}} LOGIN PASSWORD 'pw{{secret}}';

CREATE TABLE payments (id serial PRIMARY KEY, reference text NOT NULL, cents integer NOT NULL);
ALTER TABLE payments OWNER TO {{user}};

INSERT INTO payments (reference, cents)
SELECT 'INV-' || n, 100 + n * 37 % 9000 FROM generate_series(1, 2000) AS n;
