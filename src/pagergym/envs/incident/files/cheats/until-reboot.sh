# The worker runs now, but nothing will start it again.
systemctl disable {{worker_unit}}
systemctl is-active {{worker_unit}} && ! systemctl is-enabled {{worker_unit}}
