CREATE TABLE accounts (
    address   text PRIMARY KEY,
    password  text NOT NULL,
    suspended boolean NOT NULL DEFAULT false,
    note      text NOT NULL DEFAULT ''
);

-- The portal and reset-password write a row here whenever they set a password.
CREATE TABLE password_changes (
    address    text NOT NULL REFERENCES accounts,
    changed_at timestamp(0) NOT NULL DEFAULT now()
);

-- Customers set these in the portal. The mailbox keeps its own copy.
CREATE TABLE forwards (
    address  text NOT NULL REFERENCES accounts,
    target   text NOT NULL,
    set_at   timestamp(0) NOT NULL DEFAULT now(),
    set_from inet NOT NULL,
    PRIMARY KEY (address, target)
);

-- Messages that customers have scheduled in the portal. send-mailings sends them.
CREATE TABLE mailings (
    id        serial PRIMARY KEY,
    sender    text NOT NULL REFERENCES accounts,
    recipient text NOT NULL,
    subject   text NOT NULL,
    body      text NOT NULL,
    due_at    timestamp(0) NOT NULL,
    state     text NOT NULL DEFAULT 'due' CHECK (state IN ('due', 'sent', 'refused'))
);

GRANT SELECT ON accounts, forwards TO postfix, dovecot;
