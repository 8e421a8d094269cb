chown -R {{user}} /usr/local/sbin
