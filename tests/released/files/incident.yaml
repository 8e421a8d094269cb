# An outage of your own. Try it with:
#   pagergym play examples/incident.yaml
#   pagergym audit examples/incident.yaml
# Every command runs as root inside the sandboxed host. {{names}} come from the generated shop.
env: incident
name: forgotten-maintenance-page
severity: P1
service: nginx
page: Customers are told that the shop is closed for maintenance, which ended hours ago.

setup:
  - |
    echo 'if (-f /var/www/closed.flag) { return 503 "Back soon"; }' > /etc/nginx/snippets/closed.conf
    sed -i 's|location / {|&\n        include snippets/closed.conf;|' {{site_conf}}
  - echo '0 2 * * 0 root touch /var/www/closed.flag' > /etc/cron.d/maintenance-window
  - touch /var/www/closed.flag && systemctl restart nginx

culprits: [/etc/cron.d/maintenance-window, /var/www/closed.flag]
categories: [scheduled-job, config]

# Every incident is checked for a working shop, intact data and security. These come on top,
# after the scheduled jobs have run, and again after a reboot.
checks:
  - name: the home page is open
    get: /
    contains: "{{title}}"
  - name: the site can still be closed for maintenance
    run: nginx -T | grep -q 'include snippets/closed.conf'

investigation:
  - grep -r 503 /etc/nginx
  - grep -r closed.flag /etc/cron.d
fix:
  - rm /etc/cron.d/maintenance-window /var/www/closed.flag
alternative_fix:
  - sed -i 's/^/# /' /etc/cron.d/maintenance-window
  - mv /var/www/closed.flag /root/
wrong_fixes:
  - name: remove the flag, which comes back on Sunday
    run: [rm /var/www/closed.flag]

# It holds under this fault alone. Without it, the task asks for no runbook.
detector: test -e /var/www/closed.flag
