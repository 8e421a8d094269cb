# Fetch the packages. Exit status 3 means that Debian has no package of some name.
if [ -n "$MIRROR" ]; then
    echo "deb $MIRROR trixie main"
else
    echo "deb http://deb.debian.org/debian trixie main"
    echo "deb http://deb.debian.org/debian trixie-updates main"
    echo "deb http://security.debian.org/debian-security trixie-security main"
fi > /run/sources.list
apt-get update --error-on=any
apt-cache show "$@" 2> /dev/null | grep '^Package: ' > /run/known || true
for package; do
    grep -qxF "Package: $package" /run/known || { echo "$package" && exit 3; }
done
apt-get install --download-only "$@"
