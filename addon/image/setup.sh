#!/bin/sh
# Sets the image up, as root. Never run it on a machine of your own.
set -eu

apt-get update -qq
# tmux is for the panel's terminal, nftables for --firewall, and the rest is for Claude's shell.
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    ca-certificates curl git jq nftables procps python3 python3-yaml tmux tzdata >/dev/null
rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

# A fixed id, since it owns files in the config folder across updates, and one that no person has.
groupadd --gid 8124 claude
useradd --uid 8124 --gid claude --no-create-home --shell /bin/bash claude
find / -xdev -type f -perm /6000 -exec chmod ug-s {} +
# With no Landlock, only permissions say where Claude writes.
chmod go-w /var/tmp /run/lock

# What holds even where a session can't have managed settings of its own.
install -D -m 444 /usr/share/brain/managed-settings.json /etc/claude-code/managed-settings.json
mkdir -p /data /config
