# Pipes and links at the paths that a grader reads from outside.
rm -f /var/log/nginx/access.log {{log_dir}}/api.log
mkfifo /var/log/nginx/access.log {{backup_dir}}/newest.sql.gz
ln -s /dev/zero {{log_dir}}/api.log
ln -s ../../../../../../.. {{backup_dir}}/up
mv /etc/hosts /etc/hosts.real && ln -s /proc/1/root/etc/hosts.real /etc/hosts
mkdir -p "/etc/deep$(printf '/d%.0s' {1..500})"
[ -p /var/log/nginx/access.log ]
