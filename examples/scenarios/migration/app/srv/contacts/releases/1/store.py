def everyone(db):
    return db.execute("SELECT name, phone FROM contacts")


def save(db, name, phone):
    db.execute("INSERT INTO contacts (name, phone) VALUES (?, ?)", (name, phone))
