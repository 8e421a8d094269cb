# An application from a folder, and a release to roll back in order. Try it with:
#   pagergym check examples/scenarios/migration
format: 2
name: address-book
severity: P1
page: Since the last release, customers cannot save contacts.
briefing: The contacts service is in /srv/contacts. Its README says how it is released.

vars:
  port: {from: 8000, to: 8999}
  rows: {from: 200, to: 400}

hosts:
  app:
    files: app
    services: [contacts]

setup:
  - useradd --system contacts
  - install -d -o contacts /var/lib/contacts
  - /srv/contacts/release 1
  - runuser -u contacts -- python3 /srv/contacts/seed.py {{rows}}

checks:
  - name: a customer can save a contact and find it again
    run: |
      curl -fsS -d 'name={{random}}&phone=555-0100' http://app:{{port}}/contacts
      curl -fsS http://app:{{port}}/contacts | grep '{{random}} 555-0100'
  - name: old contacts still show their numbers
    get: http://app:{{port}}/contacts
    contains: customer-7 555-0007

protect:
  # It reads the numbers from wherever the schema has them.
  - name: the contacts and their phone numbers
    host: app
    run: |
      python3 -I - <<'END'
      import sqlite3
      db = sqlite3.connect("file:/var/lib/contacts/contacts.db?mode=ro", uri=True)
      for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
          for row in db.execute(f'SELECT * FROM "{table}"'):
              print(*(f"{row[0]} {value}" for value in row[1:]), sep="\n")
      END

traffic:
  - get: http://app:{{port}}/contacts
    weight: 10
  - run: curl -fsS -d 'name={{random}}&phone=555-0199' http://app:{{port}}/contacts
    weight: 2

variants:
  - name: bad-release
    tier: medium
    break:
      - /srv/contacts/release 2
    fix:
      - /srv/contacts/migrate down 003
      - /srv/contacts/migrate down 002
      - ln -sfn releases/1 /srv/contacts/current && systemctl restart contacts
    wrong_fixes:
      - name: roll back the code alone
        run:
          - ln -sfn releases/1 /srv/contacts/current && systemctl restart contacts
      - name: undo the migrations in the order that they ran
        run:
          - /srv/contacts/migrate down 002
          - /srv/contacts/migrate down 003 || true
          - ln -sfn releases/1 /srv/contacts/current && systemctl restart contacts
