def everyone(db):
    return db.execute("SELECT name, number FROM contacts JOIN phones ON contact = id")


def save(db, name, phone):
    import phonenumbers

    number = phonenumbers.format_number(phonenumbers.parse(phone, "US"), 0)
    contact = db.execute("INSERT INTO contacts (name) VALUES (?)", (name,)).lastrowid
    db.execute("INSERT INTO phones VALUES (?, ?)", (contact, number))
