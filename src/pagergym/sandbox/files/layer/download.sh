# Fetch the packages. Exit status 3 means that Debian has no package of some name.
echo "$SOURCES" > /run/sources.list
apt-get update --error-on=any
apt-cache show "$@" 2> /dev/null | grep '^Package: ' > /run/known || true
for package; do
    grep -qxF "Package: $package" /run/known || { echo "$package" && exit 3; }
done
apt-get install --download-only "$@"
