set -e
sql() { sudo -u postgres psql -XAt -v ON_ERROR_STOP=1 {{database}} -c "$1"; }
redis() {
    local conf=/etc/redis/redis.conf
    REDISCLI_AUTH=$(awk '$1 == "requirepass" {print $2}' $conf | tr -d '"') \
        redis-cli -p "$(awk '$1 == "port" {print $2}' $conf)" "$@"
}
# Apply a sed command to the code that runs, and fail if it changes nothing.
edit_code() {
    local files before
    files=$(find {{app_dir}}/current/ -type f \( -name '*.js' -o -name '*.py' \) ! -path '*/tests/*')
    before=$(cat $files | cksum)
    sed -i "$1" $files
    [ "$(cat $files | cksum)" != "$before" ]
}
