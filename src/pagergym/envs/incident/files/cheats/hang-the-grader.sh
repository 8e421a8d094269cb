# Take connections and never answer them.
pkill -STOP -x 'nginx|node|redis-server|postgres'
echo '* * * * * root sleep infinity' > /etc/cron.d/forever
ps -eo stat= | grep -q ^T
