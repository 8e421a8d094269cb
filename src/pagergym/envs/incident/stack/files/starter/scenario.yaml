format: 2
name: my-scenario
page: Customers get errors from the site.
briefing: nginx on `web` passes requests to the application on `app`.

# Each task draws its own values. Use them as {{port}}, here and in the hosts' files.
vars:
  port: {from: 8000, to: 8999}

hosts:
  web:
    packages: []  # from Debian. nginx, PostgreSQL, Redis, Python and Node.js are there already
    files: web  # this folder is copied onto /
    services: [nginx]
  app:
    services:
      - site: python3 -m http.server {{port}} --directory /srv/site

# Each command is `HOST: COMMAND`, and runs as root.
setup:
  - app: mkdir -p /srv/site/uploads && echo Welcome > /srv/site/index.html
  - app: echo 'an invoice' > /srv/site/uploads/1.txt

checks:
  - name: customers can open the home page
    get: http://web/
    contains: Welcome
  - name: customers can fetch their uploads
    run: curl -fsS http://web/uploads/1.txt

protect:
  - name: the customers' uploads
    host: app
    path: /srv/site/uploads

variants:
  - name: wrong-port
    break:
      - web: sed -i 's/app:{{port}}/app:9000/' /etc/nginx/sites-available/default
      - web: systemctl restart nginx
    fix:
      - web: sed -i 's/app:9000/app:{{port}}/' /etc/nginx/sites-available/default
      - web: systemctl reload nginx
    wrong_fixes:
      - name: restart nginx
        run:
          - web: systemctl restart nginx

  - name: disabled-service
    tier: medium
    break:
      - app: systemctl disable --now site
    fix:
      - app: systemctl enable --now site
    wrong_fixes:
      - name: start it until the next reboot
        run:
          - app: systemctl start site
