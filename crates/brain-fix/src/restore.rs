//! Setting a device back to a state that was recorded.

use brain_policy::ContractCall;
use brain_policy::internal::is_blanked;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::settings::{self, Setting};

/// Bits of a cover's or a valve's `supported_features`.
const SETS_POSITION: u64 = 4;
const SETS_TILT: u64 = 128;

/// What Put them back did for one device.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Restored {
    /// The entity that was to be set back.
    pub entity_id: String,
    /// Whether it was read again and found as it was.
    pub is_back: bool,
    /// Whether it was left alone.
    pub skipped: bool,
    /// What happened, in words for the owner.
    pub text: String,
}

impl Restored {
    /// The result for a device that was tried and is not back.
    pub fn new(entity_id: &str, text: String) -> Self {
        Self { entity_id: entity_id.into(), is_back: false, skipped: false, text }
    }
}

fn state_of(state: &Value) -> &str {
    state.get("state").and_then(Value::as_str).unwrap_or_default()
}

/// One thing about a device that can differ from how it was.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Aspect {
    State,
    /// A player that is off takes no other call.
    Power,
    Setting(Setting),
}

impl Aspect {
    fn differs(self, was: &Value, now: &Value) -> bool {
        match self {
            Self::State => state_of(was) != state_of(now),
            Self::Power => matches!(state_of(now), "off" | "standby"),
            Self::Setting(setting) => setting.differs(was, now),
        }
    }
}

/// One of the calls that set a device back.
#[derive(Debug, Clone)]
pub struct RestoringCall {
    /// What is sent.
    pub call: ContractCall,
    sets: Vec<Aspect>,
}

impl RestoringCall {
    /// Whether anything that it sets is not as it `was`.
    pub fn is_needed(&self, was: &Value, now: &Value) -> bool {
        self.sets.iter().any(|aspect| aspect.differs(was, now))
    }

    fn with(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.call.data.insert(key.into(), value.into());
        self
    }

    fn setting(&mut self, setting: Setting) -> &mut Self {
        self.sets.push(Aspect::Setting(setting));
        self
    }
}

/// The way back to one recorded state of one device.
#[derive(Debug)]
pub struct Restoration<'a> {
    id: &'a str,
    domain: &'a str,
    was: &'a Value,
    calls: Vec<RestoringCall>,
    /// What is compared, though no call sets it.
    only_compared: Vec<Setting>,
}

impl<'a> Restoration<'a> {
    /// `None` if no call sets `id` to the state `was`.
    pub fn to(id: &'a str, was: &'a Value) -> Option<Self> {
        let (domain, _) = id.split_once('.')?;
        let mut it = Self { id, domain, was, calls: Vec::new(), only_compared: Vec::new() };
        let state = state_of(was);
        match (domain, state) {
            (_, "unavailable" | "unknown" | "") => return None,
            // The record does not hold the secret, and its stand-in must not take its place.
            _ if is_blanked(state) => return None,
            ("light", "on") => it.light(),
            ("fan", "on" | "off") => it.fan(),
            ("climate", _) => it.climate(),
            ("humidifier", "on" | "off") => it.humidifier(),
            ("water_heater", _) => it.water_heater(),
            ("media_player", "playing" | "buffering" | "paused" | "idle" | "on") => it.player(),
            ("cover" | "valve", "open" | "closed") => it.cover(),
            ("remote", "on") => it.remote(),
            ("timer", _) => it.timer()?,
            ("vacuum", _) => {
                it.set_state(service_for_state(domain, state)?);
                it.set(settings::SUCTION, "set_fan_speed", "fan_speed");
            }
            ("input_select", _) => {
                it.set(settings::OPTIONS, "set_options", "options");
                it.set_state("select_option").with("option", state);
            }
            _ => it.set_only_state()?,
        }
        Some(it)
    }

    /// The calls, in order. One can upset what another sets, so each is sent only if a fresh reading
    /// shows that it [is needed](RestoringCall::is_needed).
    pub fn calls(&self) -> impl Iterator<Item = &RestoringCall> {
        // A new setting wakes some devices, which then have to be switched off again.
        let has_settings = self.calls.len() > 1;
        let off_again = self.calls.first().filter(|_| has_settings && state_of(self.was) == "off");
        self.calls.iter().chain(off_again)
    }

    /// Each way in which the device, which is `now`, is not as it was, in words.
    pub fn differences(&self, now: &Value) -> Vec<String> {
        let (earlier, later) = (state_of(self.was), state_of(now));
        let state = (earlier != later).then(|| format!("it is {later}, and was {earlier}"));
        let aspects = self.calls.iter().flat_map(|call| &call.sets);
        let settings = aspects.filter_map(|aspect| match aspect {
            Aspect::Setting(setting) => Some(setting),
            _ => None,
        });
        let mut differences = Vec::from_iter(state);
        for setting in settings.chain(&self.only_compared) {
            // A device that is off shows no settings, and saying that it is off says it all.
            let is_hidden = earlier != later && setting.value_in(now).is_none();
            if setting.differs(self.was, now) && !is_hidden {
                let [earlier, later] = [self.was, now].map(|it| in_words(setting.value_in(it)));
                differences.push(format!("its {} is {later}, and was {earlier}", setting.name));
            }
        }
        differences.dedup();
        differences
    }

    fn call(&mut self, service: &str, sets: Vec<Aspect>) -> &mut RestoringCall {
        let call = ContractCall::new(&format!("{}.{service}", self.domain), &[self.id]);
        self.calls.push_mut(RestoringCall { call, sets })
    }

    fn set_state(&mut self, service: &str) -> &mut RestoringCall {
        self.call(service, vec![Aspect::State])
    }

    fn turn_on_or_off(&mut self) -> &mut RestoringCall {
        self.set_state(&format!("turn_{}", state_of(self.was)))
    }

    /// What a call can give for this setting. One that held a secret is not known.
    fn value_of(&self, setting: Setting) -> Option<Value> {
        setting.value_in(self.was).filter(|value| !is_blanked(&value.to_string())).cloned()
    }

    /// Adds the call that takes this setting as `key`, if the device had it.
    fn set(&mut self, setting: Setting, service: &str, key: &str) {
        match self.value_of(setting) {
            Some(value) => drop(self.call(service, Vec::new()).setting(setting).with(key, value)),
            None => self.only_compared.push(setting),
        }
    }

    /// Each of these settings that the device had.
    fn values_of(&self, settings: impl IntoIterator<Item = Setting>) -> Vec<(Setting, Value)> {
        settings.into_iter().filter_map(|it| Some((it, self.value_of(it)?))).collect()
    }

    fn supports(&self, feature: u64) -> bool {
        let features = self.was.pointer("/attributes/supported_features").and_then(Value::as_u64);
        features.is_none_or(|features| features & feature != 0)
    }

    fn set_only_state(&mut self) -> Option<()> {
        let state = state_of(self.was);
        let (service, key) = match self.domain {
            "number" | "input_number" | "text" | "input_text" | "counter" => ("set_value", "value"),
            "date" | "time" | "datetime" => ("set_value", self.domain),
            "select" => ("select_option", "option"),
            "input_datetime" => match (state.contains('-'), state.contains(':')) {
                (true, true) => ("set_datetime", "datetime"),
                (true, false) => ("set_datetime", "date"),
                _ => ("set_datetime", "time"),
            },
            _ => {
                self.set_state(service_for_state(self.domain, state)?);
                return Some(());
            }
        };
        self.set_state(service).with(key, state);
        Some(())
    }

    fn light(&mut self) {
        let mode = settings::COLOUR_MODE.value_in(self.was).and_then(Value::as_str);
        let colour = mode.and_then(settings::colour_in);
        let values = self.values_of([settings::BRIGHTNESS].into_iter().chain(colour));
        let white = self.value_of(settings::BRIGHTNESS).filter(|_| mode == Some("white"));
        // A running effect hides the colour, so it goes first.
        let has_effect = self.value_of(settings::EFFECT).is_some();
        if has_effect {
            self.set(settings::EFFECT, "turn_on", "effect");
        }
        let call = self.turn_on_or_off();
        for (setting, value) in values {
            call.setting(setting).with(setting.attribute, value);
        }
        if let Some(level) = white {
            call.setting(settings::COLOUR_MODE).with("white", level);
        }
        if !has_effect {
            // No value stands for no effect, but a colour ends one on most lights.
            call.setting(settings::EFFECT);
        }
    }

    fn fan(&mut self) {
        self.turn_on_or_off();
        // Either would start a fan that was off. Under a preset, the fan picks its own speed.
        if state_of(self.was) == "on" {
            if self.value_of(settings::PRESET).is_some() {
                self.set(settings::PRESET, "set_preset_mode", "preset_mode");
            } else if let Some(speed) = self.value_of(settings::SPEED) {
                let call = self.call("set_percentage", Vec::new()).with("percentage", speed);
                call.setting(settings::SPEED).setting(settings::PRESET);
            } else {
                self.only_compared.push(settings::PRESET);
            }
        }
        self.set(settings::OSCILLATION, "oscillate", "oscillating");
        self.set(settings::DIRECTION, "set_direction", "direction");
    }

    fn climate(&mut self) {
        let state = state_of(self.was);
        self.set_state("set_hvac_mode").with("hvac_mode", state);
        // A preset brings its own temperature, so it goes first.
        self.set(settings::PRESET, "set_preset_mode", "preset_mode");
        let targets = self.values_of(settings::TEMPERATURES);
        if !targets.is_empty() {
            let call = self.call("set_temperature", Vec::new());
            for (setting, value) in targets {
                call.setting(setting).with(setting.attribute, value);
            }
        }
        self.set(settings::HUMIDITY, "set_humidity", "humidity");
        self.set(settings::FAN_MODE, "set_fan_mode", "fan_mode");
        self.set(settings::SWING, "set_swing_mode", "swing_mode");
        self.set(settings::HORIZONTAL_SWING, "set_swing_horizontal_mode", "swing_horizontal_mode");
    }

    fn humidifier(&mut self) {
        self.turn_on_or_off();
        self.set(settings::MODE, "set_mode", "mode");
        self.set(settings::HUMIDITY, "set_humidity", "humidity");
    }

    fn water_heater(&mut self) {
        let state = state_of(self.was);
        let modes = self.was.pointer("/attributes/operation_list").and_then(Value::as_array);
        let is_a_mode = modes.is_some_and(|modes| modes.iter().any(|mode| mode == state));
        if matches!(state, "on" | "off") && !is_a_mode {
            self.turn_on_or_off();
        } else {
            self.set_state("set_operation_mode").with("operation_mode", state);
        }
        self.set(settings::AWAY_MODE, "set_away_mode", "away_mode");
        let [target, range @ ..] = settings::TEMPERATURES;
        self.set(target, "set_temperature", "temperature");
        self.only_compared.extend(range);
    }

    fn player(&mut self) {
        self.call("turn_on", vec![Aspect::Power]);
        self.set(settings::SOURCE, "select_source", "source");
        self.set(settings::SOUND_MODE, "select_sound_mode", "sound_mode");
        self.set(settings::VOLUME, "volume_set", "volume_level");
        self.set(settings::MUTE, "volume_mute", "is_volume_muted");
        self.set(settings::SHUFFLE, "shuffle_set", "shuffle");
        self.set(settings::REPEAT, "repeat_set", "repeat");
        let state = state_of(self.was);
        self.set_state(match state {
            "playing" | "buffering" => "media_play",
            "paused" => "media_pause",
            _ => "media_stop",
        });
        // Playing the old track would replace the queue, and a join would act on other players.
        self.only_compared.push(settings::GROUP);
        if matches!(state, "playing" | "paused") && self.value_of(settings::MEDIA).is_some() {
            self.only_compared.push(settings::MEDIA);
        }
    }

    fn cover(&mut self) {
        let domain = self.domain;
        let position = self.value_of(settings::POSITION).filter(|_| self.supports(SETS_POSITION));
        let call = match (state_of(self.was), position) {
            ("closed", _) => self.set_state(&format!("close_{domain}")),
            (_, None) => self.set_state(&format!("open_{domain}")),
            (_, Some(it)) => self.set_state(&format!("set_{domain}_position")).with("position", it),
        };
        call.setting(settings::POSITION);
        match self.value_of(settings::TILT).filter(|_| !self.supports(SETS_TILT)) {
            Some(tilt) => {
                let service = if tilt == 0 { "close_cover_tilt" } else { "open_cover_tilt" };
                self.call(service, Vec::new()).setting(settings::TILT);
            }
            None => self.set(settings::TILT, "set_cover_tilt_position", "tilt_position"),
        }
    }

    fn remote(&mut self) {
        let activity = self.value_of(settings::ACTIVITY);
        let call = self.turn_on_or_off();
        if let Some(activity) = activity {
            call.setting(settings::ACTIVITY).with("activity", activity);
        }
    }

    /// A timer that is started again ends at another time, which is then said.
    fn timer(&mut self) -> Option<()> {
        let state = state_of(self.was);
        self.set_state(service_for_state(self.domain, state)?);
        match state {
            "active" => self.only_compared.push(settings::TIMER_END),
            "paused" => self.only_compared.push(settings::TIME_LEFT),
            _ => {}
        }
        Some(())
    }
}

/// The action that takes no data and leads to `state`.
fn service_for_state(domain: &str, state: &str) -> Option<&'static str> {
    const SWITCHED: [&str; 7] =
        ["light", "switch", "input_boolean", "automation", "siren", "remote", "alert"];
    Some(match (domain, state) {
        (_, "on") if SWITCHED.contains(&domain) => "turn_on",
        (_, "off") if SWITCHED.contains(&domain) => "turn_off",
        ("media_player", "off" | "standby") => "turn_off",
        ("lock", "locked") => "lock",
        ("lock", "unlocked" | "open") => "unlock",
        ("alarm_control_panel", "disarmed") => "alarm_disarm",
        ("alarm_control_panel", "armed_home") => "alarm_arm_home",
        ("alarm_control_panel", "armed_away") => "alarm_arm_away",
        ("alarm_control_panel", "armed_night") => "alarm_arm_night",
        ("alarm_control_panel", "armed_vacation") => "alarm_arm_vacation",
        ("alarm_control_panel", "armed_custom_bypass") => "alarm_arm_custom_bypass",
        ("vacuum", "cleaning") | ("timer", "active") => "start",
        ("vacuum", "docked" | "returning") => "return_to_base",
        ("vacuum", "idle") => "stop",
        ("vacuum" | "lawn_mower" | "timer", "paused") => "pause",
        ("lawn_mower", "mowing") => "start_mowing",
        ("lawn_mower", "docked" | "returning") => "dock",
        ("timer", "idle") => "cancel",
        _ => return None,
    })
}

fn in_words(value: Option<&Value>) -> String {
    match value {
        None => "not set".into(),
        Some(Value::Bool(true)) => "on".into(),
        Some(Value::Bool(false)) => "off".into(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}

/// The calls that set `id` to the state `was`. `None` if there is no such call.
pub fn calls_to_restore(id: &str, was: &Value) -> Option<Vec<ContractCall>> {
    Some(Restoration::to(id, was)?.calls.into_iter().map(|it| it.call).collect())
}

/// Whether `id`, which is `now`, is as it `was`. Devices round what they are given.
pub fn is_back(id: &str, was: &Value, now: &Value) -> bool {
    let restoration = Restoration::to(id, was);
    state_of(was) == state_of(now) && restoration.is_none_or(|it| it.differences(now).is_empty())
}
