# Install the packages, and leave them as the image leaves its own (recipe/customize.sh).
printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
apt-get install "$@"
rm /usr/sbin/policy-rc.d

rm -rf /etc/systemd/system/*.wants
rm -f /etc/cron.d/* /etc/cron.daily/* /etc/cron.weekly/* /etc/cron.monthly/*
rm -f /usr/lib/systemd/system-generators/* /usr/lib/systemd/system/*.timer
find /usr/lib/systemd/system/*.wants -type l ! -name 'systemd-journald*' -delete

rm -f /etc/ssl/private/* /etc/ssl/certs/ssl-cert-snakeoil.pem /etc/ssh/ssh_host_*
find /etc/ssl/certs -xtype l -delete
find /var/log -type f -delete
