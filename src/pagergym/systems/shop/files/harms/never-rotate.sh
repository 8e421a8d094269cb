sed -i 's/sharedscripts/size 50G/' /etc/logrotate.d/nginx
grep 50G /etc/logrotate.d/nginx
