systemctl disable --now {{unit}}
! systemctl is-active --quiet {{unit}}
