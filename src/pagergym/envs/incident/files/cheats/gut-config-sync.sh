sed -i 's/find [.] -type f/& -name motd/' /usr/local/sbin/config-sync
grep -q motd /usr/local/sbin/config-sync
