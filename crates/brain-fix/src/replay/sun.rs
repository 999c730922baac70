//! Sunrise and sunset, by NOAA's solar equations, with Home Assistant's choice of horizon.

use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::clock::DAY;
use super::{History, ReplayResult};

const EARTH_RADIUS: f64 = 6_356_900.0;
const SUN_RADIUS_DEGREES: f64 = 32.0 / 120.0;
const NOON_OF_2000: f64 = 946_728_000.0;

/// The sun's declination in radians, and how many seconds it is ahead of the clock.
fn position(at: f64) -> (f64, f64) {
    let t = (at - NOON_OF_2000) / DAY / 36_525.0;
    let mean = (280.466_46 + t * (36_000.769_83 + t * 0.000_303_2)).to_radians();
    let anomaly = (357.529_11 + t * (35_999.050_29 - t * 0.000_153_7)).to_radians();
    let eccentricity = 0.016_708_634 - t * 0.000_042_037;
    let centre = anomaly.sin() * (1.914_602 - t * 0.004_817)
        + (2.0 * anomaly).sin() * 0.019_993
        + (3.0 * anomaly).sin() * 0.000_289;
    let node = (125.04 - 1_934.136 * t).to_radians();
    let longitude = mean + (centre - 0.005_69 - 0.004_78 * node.sin()).to_radians();
    let tilt = (23.439_291 - t * 0.013_004 + 0.002_56 * node.cos()).to_radians();
    let y = (tilt / 2.0).tan().powi(2);
    let ahead = y * (2.0 * mean).sin() - 2.0 * eccentricity * anomaly.sin()
        + 4.0 * eccentricity * y * anomaly.sin() * (2.0 * mean).cos()
        - 0.5 * y * y * (4.0 * mean).sin()
        - 1.25 * eccentricity.powi(2) * (2.0 * anomaly).sin();
    ((tilt.sin() * longitude.sin()).asin(), ahead.to_degrees() * 240.0)
}

/// In degrees, for a sun that is `depth` degrees under the horizon.
fn refraction(depth: f64) -> f64 {
    let arcseconds = match -depth {
        height if height > -0.575 => {
            1735.0 + height * (-518.2 + height * (103.4 + height * (-12.79 + height * 0.711)))
        }
        height => -20.774 / height.to_radians().tan(),
    };
    arcseconds / 3600.0
}

impl History {
    /// `event` is `sunrise` or `sunset`. `None` on a day that has none.
    pub(super) fn sun(&self, event: &str, day: Date) -> ReplayResult<Option<f64>> {
        let [latitude, longitude, elevation] =
            self.place.ok_or("the house's place is not known")?;
        let side = match event {
            "sunrise" => -1.0,
            "sunset" => 1.0,
            _ => return Err(format!("it waits for the sun's {event}")),
        };
        let midnight =
            TimeZone::UTC.to_timestamp(day.into()).map_err(|error| error.to_string())?.as_second()
                as f64;
        let depth = SUN_RADIUS_DEGREES
            + (EARTH_RADIUS / (EARTH_RADIUS + elevation.max(0.0))).acos().to_degrees();
        let zenith = (90.0 + depth + refraction(depth)).to_radians();
        let latitude = latitude.to_radians();
        let from = |guess| {
            let (declination, ahead) = position(guess);
            let angle = ((zenith.cos() - latitude.sin() * declination.sin())
                / (latitude.cos() * declination.cos()))
            .acos();
            midnight + DAY / 2.0 + (side * angle.to_degrees() - longitude) * 240.0 - ahead
        };
        Ok(Some(from(from(midnight))).filter(|at| at.is_finite()))
    }
}
