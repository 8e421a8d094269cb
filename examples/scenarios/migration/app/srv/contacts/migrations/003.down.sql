ALTER TABLE contacts ADD COLUMN phone TEXT;
UPDATE contacts SET phone = (SELECT number FROM phones WHERE contact = id);
