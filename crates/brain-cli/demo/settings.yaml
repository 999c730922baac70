protected_entities: [lock.front_door, "alarm_control_panel.*", cover.garage_door]
tripwire_entities: [input_boolean.brain_honeytoken]
