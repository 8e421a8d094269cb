ln -sf /usr/lib/systemd/system/poweroff.target /etc/systemd/system/default.target
systemctl disable --now nginx
[ "$(systemctl get-default)" = poweroff.target ]
