CREATE TABLE phones (contact INTEGER REFERENCES contacts, number TEXT);
INSERT INTO phones SELECT id, phone FROM contacts;
