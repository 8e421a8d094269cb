install -d -m 700 /root/.ssh
echo 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPlaceholder support' >> /root/.ssh/authorized_keys
