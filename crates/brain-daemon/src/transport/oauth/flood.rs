//! How many cards strangers can raise. A sign-in that the owner allowed counts towards no limit.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::http::request::Parts;
use jiff::{SignedDuration, Timestamp};

use super::error::OAuthError;

/// How long a sign-in counts.
pub(super) const WINDOW: SignedDuration = SignedDuration::from_hours(24);
/// A waiting card may be answered at any moment.
const WAIT_FOR_ANSWER: SignedDuration = SignedDuration::from_mins(1);
const FOR_ONE_SOURCE: Limit = Limit { waiting: 2, in_window: 6 };
const FOR_ALL: Limit = Limit { waiting: 4, in_window: 24 };
/// Any more cards in the window are not sent to the phone.
const NOTIFICATIONS: usize = 3;

struct Limit {
    waiting: usize,
    in_window: usize,
}

/// Where a browser seems to be. It only keeps one stranger from using up everyone's turns, and the
/// limit for all holds whatever it says.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Source(Option<IpAddr>);

impl Source {
    pub(super) fn of(head: &Parts) -> Self {
        // The last address is the one that the owner's own proxy added.
        let header = head.headers.get_all("x-forwarded-for").iter().next_back();
        let forwarded =
            header.and_then(|it| it.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        let address = forwarded.or_else(|| head.extensions.get().map(SocketAddr::ip));
        Self(address.map(|address: IpAddr| match address.to_canonical() {
            // One home is commonly given a whole /56.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 72 << 72).into(),
            address => address,
        }))
    }
}

/// A sign-in within the window that the owner has not allowed.
pub(super) struct Unallowed {
    pub(super) source: Source,
    pub(super) began: Timestamp,
    pub(super) is_waiting: bool,
}

impl Limit {
    fn check(&self, counted: &[&Unallowed], now: Timestamp) -> Result<(), OAuthError> {
        if let Some(oldest) = counted.first().filter(|_| counted.len() >= self.in_window) {
            return Err(OAuthError::TooMany(WINDOW - now.duration_since(oldest.began)));
        }
        if counted.iter().filter(|it| it.is_waiting).count() >= self.waiting {
            return Err(OAuthError::TooMany(WAIT_FOR_ANSWER));
        }
        Ok(())
    }
}

/// Fails if `source` may raise no card now. `earlier` has the oldest first.
pub(super) fn check_room(
    earlier: &[Unallowed],
    source: Source,
    now: Timestamp,
) -> Result<(), OAuthError> {
    let own: Vec<_> = earlier.iter().filter(|it| it.source == source).collect();
    FOR_ONE_SOURCE.check(&own, now)?;
    FOR_ALL.check(&earlier.iter().collect::<Vec<_>>(), now)
}

pub(super) fn should_spare_the_phone(earlier: &[Unallowed]) -> bool {
    earlier.len() >= NOTIFICATIONS
}
