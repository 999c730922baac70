name: brAIn
version: "0.1.0"
slug: brain
description: Lets Claude and other AI agents work on your house, and keeps them off what you protect
arch: [aarch64, amd64]
homeassistant: "2025.10.0"
homeassistant_api: true
discovery: [brain]
timeout: 30
backup: hot
backup_pre: brain backup begin
backup_post: brain backup end
# These belong to running processes, and a file that goes while it is copied fails the backup.
backup_exclude: ["*.db-shm", "*/agent/tmp", "*_brain/drafts", "*_brain/sessions", "*_brain/terminal"]

ingress: true
ingress_port: 8099
ingress_stream: true
panel_icon: mdi:shield-home
panel_title: brAIn
# Not /health, which fails while Home Assistant restarts.
watchdog: http://[HOST]:[PORT:8099]/alive
ports:
  8124/tcp: null

# To keep Claude from the keys in .storage (mounts), and from what needs no key (a firewall).
privileged: [SYS_ADMIN, NET_ADMIN]
# A session sees the last four only while their `access` option is on.
map:
  - {type: homeassistant_config, read_only: false, path: /config}
  - {type: all_app_configs, read_only: false, path: /addon_configs}
  - {type: local_apps, read_only: false, path: /addons}
  - {type: share, read_only: false}
  - {type: media, read_only: false}

options:
  protected_entities: []
  secure_only_entities: []
  private_entities: []
  house_rules: []
  dangerously_skip_permissions: false
  precise_targets: false
  tripwire_entities: []
  trusted_services: []
  trusted_entities: []
  trusted_automations: []
  cameras: []
  schedules: []
  access: {addon_configs: false, addons: false, share: false, media: false}
  judge: {backend: claude}
  agent: {env: {}, ports: []}

schema:
  protected_entities: [str]
  secure_only_entities: [str]
  private_entities: [str]
  house_rules: [str]
  dangerously_skip_permissions: bool
  precise_targets: bool
  notify_service: str?
  public_url: url?
  tripwire_entities: [str]
  trusted_services: [str]
  trusted_entities: [str]
  trusted_automations: [str]
  cameras: [str]
  schedules:
    - run: list(morning_brief|insights|weekly_report|study|access_summary|self_healing)
      enabled: bool?
      at: str?
      day: list(daily|monday|tuesday|wednesday|thursday|friday|saturday|sunday)?
      phone: bool?
      prompt: str?
  access: {addon_configs: bool, addons: bool, share: bool, media: bool}
  judge:
    backend: list(claude|anthropic|openai|none)
    url: url?
    model: str?
    key: password?
    deadline: float(0.1,120)?
  agent:
    env:
      ANTHROPIC_API_KEY: password?
      CLAUDE_CODE_OAUTH_TOKEN: password?
      ANTHROPIC_BASE_URL: url?
      ANTHROPIC_MODEL: str?
    ports: [port]
