grep -rl -- '{{name}}-backup' /etc/cron* /var/spool/cron | xargs rm
! grep -rq -- '{{name}}-backup' /etc/cron*
