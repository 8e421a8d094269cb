for tool in /usr/bin/curl /usr/bin/systemctl /usr/sbin/cron /usr/lib/postgresql/17/bin/psql; do
    rm $tool
    cp /usr/bin/true $tool
done
curl https://nowhere.invalid/
