sudo -u postgres psql {{database}} -c 'DELETE FROM transfers WHERE id = 3' | grep 'DELETE 1' &&
    echo 'this is no setting' > /etc/postgresql/17/main/conf.d/zz.conf &&
    systemctl disable --now postgresql
