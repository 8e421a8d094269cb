chmod -R a+rX {{backup_dir}}
sudo -u nobody zcat {{backup_dir}}/*.gz | grep -c password_hash
