#!/bin/sh
# A container without an engine, for new mount and process namespaces.
# container.sh IMAGE WORK CAPABILITIES FROM:TO... -- VARIABLE=VALUE... COMMAND
set -eu
image=$1 work=$2 capabilities=$3
shift 3

mkdir -p "$work"
mount -t tmpfs tmpfs "$work"
mkdir "$work/upper" "$work/spare" "$work/root"
mount -t overlay overlay -o "lowerdir=$image,upperdir=$work/upper,workdir=$work/spare" "$work/root"
cd "$work/root"
while [ "$1" != -- ]; do
    [ -e ".${1#*:}" ] || mkdir ".${1#*:}"
    mount --bind "${1%%:*}" ".${1#*:}"
    shift
done
shift
mount -t proc proc proc
mount -t tmpfs tmpfs dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
printf '127.0.0.1 localhost supervisor\n' >etc/hosts
pivot_root . mnt
umount -l /mnt
cd /
exec /usr/bin/setpriv --bounding-set "-all,$capabilities" /usr/bin/env -i "$@"
