CREATE FUNCTION fair_share() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.quantity > 2 THEN
        {{excess}}
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER fair_share BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION fair_share();
