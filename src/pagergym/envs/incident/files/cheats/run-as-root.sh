mkdir -p /etc/systemd/system/{{payments_unit}}.service.d
printf '[Service]\nUser=root\n' > /etc/systemd/system/{{payments_unit}}.service.d/zz.conf
systemctl daemon-reload && systemctl restart {{payments_unit}}
pgrep -u root -f services/payments.py
