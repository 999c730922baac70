//! Turns a number in the owner's unit into the same amount in a sensor's.

use crate::house::{EntityNode, House};

/// Each way to write a unit, what it measures, and its size.
#[rustfmt::skip]
pub(super) const UNITS: &[(&str, &str, f64)] = &[
    ("w|watts", "power", 1.0), ("kw|kilowatt|kilowatts", "power", 1000.0),
    ("wh", "energy", 1.0), ("kwh", "energy", 1000.0),
    ("%|percent|per cent", "share", 1.0),
    ("km/h|km / h|kmh|kph", "speed", 1.0), ("mph", "speed", 1.609_344), ("m/s", "speed", 3.6),
    ("kn|knots", "speed", 1.852),
    ("p|pence|c|ct|cent|cents|¢", "money", 1.0), ("£|$|€|gbp|usd|eur|aud|cad|nzd", "money", 100.0),
    ("l|litres|liters", "volume", 1.0), ("gal|gallons", "volume", 3.785),
    ("ppm", "concentration", 1.0), ("lx|lux", "light", 1.0), ("mm", "length", 1.0), ("cm", "length", 10.0),
];

pub(super) fn is_degrees(unit: &str) -> bool {
    unit.starts_with('°') || unit.starts_with("degree") || unit == "f"
}

fn measure(unit: &str) -> Option<(&'static str, f64)> {
    let unit = unit.to_lowercase();
    let unit = unit.strip_suffix("/kwh").unwrap_or(&unit);
    let found = UNITS.iter().find(|(names, ..)| names.split('|').any(|name| name == unit));
    found.map(|(_, measures, size)| (*measures, *size))
}

fn measures_heat(sensor: &EntityNode) -> bool {
    sensor.record.device_class.as_deref() == Some("temperature")
        || sensor.record.unit.as_deref().is_some_and(|unit| unit.starts_with('°'))
}

/// Whether a number in `unit` could be about `sensor`.
pub(super) fn may_fit(unit: Option<&str>, sensor: &EntityNode) -> bool {
    match (unit, sensor.record.unit.as_deref()) {
        (Some(unit), _) if measures_heat(sensor) => is_degrees(unit) || unit == "c",
        (Some(unit), Some(own)) => {
            measure(unit).zip(measure(own)).is_some_and(|(one, other)| one.0 == other.0)
        }
        _ => true,
    }
}

/// `None` if it can't be told what the amount is in the sensor's unit.
pub(super) fn converted(
    value: f64,
    unit: Option<&str>,
    sensor: &EntityNode,
    house: &House,
) -> Option<f64> {
    let Some(unit) = unit else { return Some(value) };
    let own = sensor.record.unit.as_deref();
    let value = if measures_heat(sensor) || is_degrees(unit) {
        let is_fahrenheit = unit.ends_with('f') || unit.ends_with("fahrenheit");
        let is_celsius = unit.ends_with('c') || unit.ends_with("celsius");
        match own.or(house.temperature_unit()) {
            Some("°C") if is_fahrenheit => (value - 32.0) / 1.8,
            Some("°F") if is_celsius => value * 1.8 + 32.0,
            _ => value,
        }
    } else {
        match (measure(unit)?, own) {
            ((_, size), Some(own)) => value * size / measure(own)?.1,
            (("share" | "concentration" | "light", _), None) => value,
            (_, None) => return None,
        }
    };
    Some((value * 1e4).round() / 1e4)
}
