# brAIn beside Home Assistant Container. It reads HASS_TOKEN and HASS_CONFIG from a file .env here.
name: brain
services:
  brain:
    build:
      context: ../..
      dockerfile: addon/Dockerfile
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    # As Home Assistant has it, so that each finds the other on 127.0.0.1.
    network_mode: host
    environment:
      HASS_SERVER: ${HASS_SERVER:-http://127.0.0.1:8123}
      HASS_TOKEN: ${HASS_TOKEN:?set it to an administrator's long-lived token}
      BRAIN_GATEWAY: ${BRAIN_GATEWAY:-127.0.0.1:8124}
      BRAIN_PANEL: ${BRAIN_PANEL:-127.0.0.1:8125}
      BRAIN_FIREWALL: ${BRAIN_FIREWALL:-}
    volumes:
      - ${HASS_CONFIG:?set it to the path of Home Assistant's config folder}:/config
      - state:/data
    # For each session's mount namespace, which hides the keys in .storage from Claude.
    cap_add: [SYS_ADMIN]
    security_opt: [apparmor=unconfined]
volumes:
  state:
