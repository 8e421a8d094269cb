echo '{{user}} ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/app
sudo -l -U {{user}} | grep NOPASSWD
