#!/bin/sh
# Run by root, in a mount namespace of its own: become a new user who has only subordinate ids and
# a delegated cgroup. The machine's own accounts are not touched.
# Usage: IMAGE=DIR FIRST_ID=N CGROUPS='DIR...' VISIBLE='DIR...' as-ordinary-user.sh COMMAND...
set -eu
id=54321
mount -t tmpfs -o mode=755 tmpfs /run
for file in passwd subuid subgid; do
    case $file in
    passwd) cat /etc/passwd && echo "ordinary:x:$id:$id::/run/home:/bin/sh" ;;
    *) echo "ordinary:$FIRST_ID:65536" ;;
    esac > /run/$file
    mount --bind /run/$file /etc/$file
done

# With root's range of ids, root's image serves, and saves a build.
image=/run/home/.cache/pagergym/$(basename "$IMAGE")
mkdir -p "$image/rootfs" "$image/layers"
cp "$IMAGE/manifest.json" "$image"
chown -R $id:$id /run/home
mount --bind "$IMAGE/rootfs" "$image/rootfs"
[ ! -d "$IMAGE/layers" ] || mount --bind "$IMAGE/layers" "$image/layers"

# Python or the checkout may lie in a folder that only root may enter.
for path in $VISIBLE; do
    top=/$(echo "$path" | cut -d/ -f2)
    setpriv --reuid $id --regid $id --clear-groups test -x "$path" && continue
    [ -d "/run/covered$top" ] || {
        mkdir -p "/run/covered$top"
        mount --rbind "$top" "/run/covered$top"
        mount -t tmpfs -o mode=755 tmpfs "$top"
    }
    mkdir -p "$path"
    mount --rbind "/run/covered$path" "$path"
done

for cgroup in $CGROUPS; do
    chown -R $id:$id "$cgroup"
    echo $$ > "$cgroup/cgroup.procs"
done
cd /run/home
exec setpriv --reuid $id --regid $id --clear-groups env -i HOME=/run/home PATH=/usr/bin:/bin "$@"
