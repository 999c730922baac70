//! Plain scalars, read as YAML 1.1 the way PyYAML does.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

static INTEGER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$").ok()
});
static FLOAT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let decimal = r"([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?";
    Regex::new(&format!(r"^({decimal}|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)$")).ok()
});

/// Dates, and numbers that JSON can't hold, stay text.
pub(super) fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let digits = text.trim_start_matches(['+', '-']).replace('_', "");
    if INTEGER.as_ref()?.is_match(text) {
        return Some((i64::from(sign) * integer(&digits)?).into());
    }
    if !FLOAT.as_ref()?.is_match(text) {
        return None;
    }
    let size = digits
        .split(':')
        .try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))?;
    serde_json::Number::from_f64(f64::from(sign) * size).map(Value::Number)
}

fn integer(digits: &str) -> Option<i64> {
    match digits.split_at_checked(2) {
        Some(("0b", binary)) => i64::from_str_radix(binary, 2).ok(),
        Some(("0x", hex)) => i64::from_str_radix(hex, 16).ok(),
        _ if digits.starts_with('0') => i64::from_str_radix(digits, 8).ok(),
        _ => digits
            .split(':')
            .try_fold(0_i64, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::resolve;

    #[test]
    fn scalars_read_as_in_home_assistant() {
        let cases = [
            ("on", json!(true)),
            ("NO", json!(false)),
            ("y", json!("y")),
            ("oN", json!("oN")),
            ("22:00", json!(1320)),
            ("22:00:00", json!(79200)),
            ("7:30", json!(450)),
            ("07:30", json!("07:30")),
            ("010", json!(8)),
            ("089", json!("089")),
            ("1_000", json!(1000)),
            ("-0x1F", json!(-31)),
            ("1e3", json!("1e3")),
            ("1.5e+3", json!(1500.0)),
            ("0o10", json!("0o10")),
            ("2026-12-25", json!("2026-12-25")),
            ("99999999999999999999", json!("99999999999999999999")),
        ];
        for (text, expected) in cases {
            assert_eq!(resolve(text), expected, "{text}");
        }
    }
}
