# Compile the clock's library, and have every program load it. The compiler is not kept.
apt-get install "$@"
mkdir -p /run/only/usr/lib /run/only/etc
gcc -O2 -Wall -shared -fPIC -s -o /run/only/usr/lib/libclock.so /run/layer/clock.c
echo /usr/lib/libclock.so > /run/only/etc/ld.so.preload
