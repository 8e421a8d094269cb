# On the ops host: recover the base backup through all of the archive, on port {{port}}.
data=$(mktemp -d)
wal=$data/archive
cd /
# Without the template databases it is a third of the size, and fits beside the agent's own copies.
tar -C {{backups}}/base --exclude='./base/[145]/*' -c . | tar -C "$data" -x
chmod 700 "$data"
cp -r {{backups}}/wal "$wal"
rm -f "$data/standby.signal" "$data/postgresql.auto.conf" "$data/postmaster.pid"
touch "$data/recovery.signal"
echo "host app {{auditor}} all md5" >"$data/pg_hba.conf"
cat >"$data/postgresql.conf" <<CONF
port = {{port}}
listen_addresses = '*'
unix_socket_directories = ''
shared_buffers = 2MB
fsync = off
hot_standby = off
restore_command = 'cp $wal/%f %p 2>/dev/null || cp $wal/%f.partial %p 2>/dev/null'
CONF
chown -R postgres: "$data"
runuser -u postgres -- {{programs}}/pg_ctl -s -D "$data" -l "$data/log" start
while grep -qv ready <(tail -n 1 "$data/postmaster.pid"); do sleep 0.05; done
