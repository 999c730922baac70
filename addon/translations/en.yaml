configuration:
  protected_entities:
    name: Protected entities
    description: Agents can look at these, and never act on them. Give entity ids, or patterns such as lock.*
  secure_only_entities:
    name: Entities that agents may only secure
    description: Agents may lock, close or arm these, and never open them. This suits most doors.
  private_entities:
    name: Private entities
    description: No agent is shown these, Claude included. Give entity ids, or patterns such as person.* and camera.*
  house_rules:
    name: House rules
    description: Up to ten, in your own words, such as "Never turn the heating above 23." The panel reads each back.
  dangerously_skip_permissions:
    name: Let brAIn act without asking
    description: Only in the chat and the terminal. Protected entities, the tripwire and house rules still hold.
  precise_targets:
    name: Work out rooms, labels and events
    description: Judge such a call by what it would really reach, instead of refusing it whenever it might touch something protected.
  notify_service:
    name: Phones for cards
    description: An action such as notify.mobile_app_phone. For more than one phone, put commas between them. Each gets every card and alarm.
  public_url:
    name: Public address, for OAuth
    description: The https address at which your proxy or tunnel serves the gateway. With it, hosted agents can ask to sign in.
  tripwire_entities:
    name: More tripwires
    description: Entities that nobody has a reason to touch. A try is refused and reported.
  trusted_services:
    name: Trusted actions
    description: Actions that brAIn can't see into and that you vouch for, such as rest_command.refresh_weather.
  trusted_entities:
    name: Trusted entities
    description: Entities that brAIn can't see into and that you vouch for, such as a hub's own scene, or a car's heater beside its lock.
  trusted_automations:
    name: Trusted scripts and automations
    description: brAIn no longer asks about what these only might reach, or what it can't see into in them.
  cameras:
    name: Cameras
    description: The only ones that brAIn may look through on its own, twelve times a day at most.
  schedules:
    name: Scheduled runs
    description: Briefs, reports and overnight self-healing. They are easier to set in the panel.
  access:
    name: Other folders for Claude
    description: Claude neither sees nor writes one that is off.
    fields:
      addon_configs: {name: Other add-ons' configuration}
      addons: {name: Local add-ons}
      share: {name: The share folder}
      media: {name: The media folder}
  judge:
    name: The judge
    description: The small model that says whether an action matches what you asked for.
    fields:
      backend: {name: Reached through}
      url: {name: The server's address}
      model: {name: Model}
      key: {name: API key}
      deadline: {name: Seconds to answer}
  agent:
    name: Claude Code
    description: Leave this empty if you sign in from the panel's terminal.
    fields:
      env:
        name: Its environment
        description: Claude's shell can read these.
        fields:
          ANTHROPIC_API_KEY: {name: API key}
          CLAUDE_CODE_OAUTH_TOKEN: {name: Subscription token, description: From `claude setup-token`.}
          ANTHROPIC_BASE_URL: {name: The API's address}
          ANTHROPIC_MODEL: {name: Model}
      ports:
        name: More ports that it may connect to
        description: Never give Home Assistant's.
network:
  8124/tcp: The gateway, for agents on other machines. It speaks plain HTTP.
