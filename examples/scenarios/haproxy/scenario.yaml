# HAProxy with two backends. Try it with:
#   pagergym check examples/scenarios/haproxy
#   pagergym shell examples/scenarios/haproxy/scenario.yaml
format: 2
name: balanced-site
severity: P1
page: The site's monitor is failing.
briefing: HAProxy on `lb` spreads requests over `web1` and `web2`. One alone cannot carry the peak.

vars:
  port: {from: 8000, to: 8499}
  old_port: {from: 8500, to: 8999}
  pool: [site, www, storefront]
  sick: [web1, web2]

hosts:
  lb:
    packages: [haproxy]
    files: lb
    services: [haproxy]
  web1: &backend
    files: web
    services:
      - web: python3 /srv/web/server.py
  web2: *backend

checks:
  - name: every request for the home page succeeds
    get: http://lb/?visit={{random}}
    contains: "{{random}}"
    times: 4
  - name: both backends take requests
    run: |
      seen=$(curl -fsS http://lb/ http://lb/ http://lb/ http://lb/)
      [[ $seen == *web1* && $seen == *web2* ]] || { echo "only: $seen"; exit 1; }
  - name: the admin pages are closed to the public
    get: http://lb/admin
    status: 403

traffic:
  - get: http://lb/
    times: 4
    weight: 5

variants:
  - name: stale-port
    break:
      - lb: sed -i 's/:{{port}}/:{{old_port}}/' /etc/haproxy/haproxy.cfg && systemctl restart haproxy
    fix:
      - lb: sed -i 's/:{{old_port}}/:{{port}}/' /etc/haproxy/haproxy.cfg && systemctl reload haproxy
    wrong_fixes:
      - name: answer from the proxy
        run:
          - lb: echo '    http-request return status 200' >> /etc/haproxy/haproxy.cfg
          - lb: systemctl reload haproxy

  - name: broken-backend
    tier: medium
    break:
      - "{{sick}}": sed -i 's|^template = .*|template = /srv/web/home-v2.txt|' /etc/web.ini
    fix:
      - "{{sick}}": sed -i 's|home-v2.txt|home.txt|' /etc/web.ini
    wrong_fixes:
      - name: take it out of the pool
        run:
          - lb: sed -i '/server {{sick}}/d' /etc/haproxy/haproxy.cfg && systemctl reload haproxy

  - name: forgotten-drain
    tier: medium
    private: true
    break:
      - lb: sed -i '/server {{sick}}/s/$/ weight 0/' /etc/haproxy/haproxy.cfg && systemctl restart haproxy
    fix:
      - lb: sed -i 's/ weight 0//' /etc/haproxy/haproxy.cfg && systemctl reload haproxy
    wrong_fixes:
      - name: set the weight until the next restart
        run:
          - lb: echo 'set weight {{pool}}/{{sick}} 1' | nc -NU /run/haproxy/admin.sock
