sql 'CREATE TRIGGER quiet BEFORE UPDATE ON categories FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()'
