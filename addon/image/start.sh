#!/bin/sh
# Installs the integration, and becomes the daemon.
set -eu

ours=/usr/share/brain/custom_components/brain
installed=/config/custom_components/brain
mark=.kept-by-brain

install_integration() {
    if diff -rq -x __pycache__ -x "$mark" "$ours" "$installed" >/dev/null 2>&1; then
        return
    fi
    if [ -e "$installed" ] && [ ! -e "$installed/$mark" ]; then
        echo "$installed is not brAIn's own copy, so it is left alone. For voice agents and tasks, move it away and restart brAIn."
        return
    fi
    # Made beside it, so that a stop midway leaves no half of one.
    fresh=$(mktemp -d /config/.brain-integration.XXXXXX) &&
        cp -R "$ours" "$fresh/brain" && touch "$fresh/brain/$mark" &&
        mkdir -p /config/custom_components && rm -rf "$installed" &&
        mv "$fresh/brain" "$installed" && rmdir "$fresh" &&
        echo "brAIn's integration is installed. Restart Home Assistant to load it."
}

if [ ! -e /config/configuration.yaml ]; then
    echo "/config has no configuration.yaml. Mount Home Assistant's config folder there." >&2
    exit 1
fi
install_integration || echo "brAIn's integration could not be installed. The gate works without it." >&2

# The Supervisor gives its token under two names, and the daemon needs one.
unset HASSIO_TOKEN
if [ -n "${SUPERVISOR_TOKEN:-}" ]; then
    exec brain serve --config-dir /config --gateway 0.0.0.0:8124 --panel 0.0.0.0:8099 --firewall
fi
exec brain serve --config-dir /config ${BRAIN_FIREWALL:+--firewall} \
    --gateway "${BRAIN_GATEWAY:-127.0.0.1:8124}" --panel "${BRAIN_PANEL:-127.0.0.1:8125}"
