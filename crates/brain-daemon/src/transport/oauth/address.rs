//! brAIn's public address, and the addresses that a browser may be sent back to.
//!
//! Both are held to a narrow form, on which every browser and every parser agrees. So the host that the
//! owner is shown is the host that a browser goes to.

use std::fmt;
use std::str::FromStr;

use axum::http::Uri;

const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
const MAX_BYTES: usize = 400;
/// A card must show a host whole, since it is the end of one that says whose it is.
const MAX_HOST_BYTES: usize = 100;

/// An `https` address, or an `http` one on loopback, with no user name and no fragment.
fn parse_secure(text: &str) -> Option<Uri> {
    let fits = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~:/?[]@!$&()*+,;=%".contains(&byte);
    if text.len() > MAX_BYTES || !text.bytes().all(fits) {
        return None;
    }
    let uri: Uri = text.parse().ok()?;
    let host = uri.host()?;
    let is_name = (1..=MAX_HOST_BYTES).contains(&host.len())
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    let is_secure = match uri.scheme_str()? {
        "https" => is_name || is_loopback(&uri),
        "http" => is_loopback(&uri),
        _ => false,
    };
    let host_and_port = uri.port_u16().map_or_else(|| host.into(), |port| format!("{host}:{port}"));
    (is_secure && uri.authority()?.as_str() == host_and_port).then_some(uri)
}

fn is_loopback(uri: &Uri) -> bool {
    LOOPBACK_HOSTS.iter().any(|host| uri.host().is_some_and(|it| it.eq_ignore_ascii_case(host)))
}

/// As a browser writes it in `Origin`: in lower case, and without the scheme's usual port.
fn origin_of(uri: &Uri) -> String {
    let scheme = uri.scheme_str().unwrap_or_default();
    let host = uri.host().unwrap_or_default().to_ascii_lowercase();
    match (scheme, uri.port_u16()) {
        (_, None) | ("https", Some(443)) | ("http", Some(80)) => format!("{scheme}://{host}"),
        (_, Some(port)) => format!("{scheme}://{host}:{port}"),
    }
}

/// Where the gateway is reached from outside. It is also OAuth's name for the issuer.
#[derive(Debug, Clone)]
pub struct PublicUrl(String);

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let uri = parse_secure(text).filter(|uri| uri.path() == "/" && uri.query().is_none());
        uri.map(|uri| Self(origin_of(&uri))).ok_or(
            "it must be an https address with no path, such as https://brain.example.com. Only \
             localhost may have http",
        )
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl PublicUrl {
    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// What tokens are issued for.
    pub(super) fn resource(&self) -> String {
        format!("{self}/mcp")
    }

    /// Whether a client's `resource` means this server. Some clients leave the path out.
    pub(super) fn is_resource(&self, text: &str) -> bool {
        parse_secure(text).is_some_and(|uri| {
            origin_of(&uri) == self.0
                && matches!(uri.path(), "/" | "/mcp" | "/mcp/")
                && uri.query().is_none()
        })
    }
}

/// Where a client wants the browser to be sent back.
#[derive(Clone)]
pub(super) struct RedirectUri {
    text: String,
    uri: Uri,
}

impl RedirectUri {
    pub(super) fn parse(text: &str) -> Option<Self> {
        parse_secure(text).map(|uri| Self { text: text.into(), uri })
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    /// The match is exact, but for the port on loopback, which a program picks as it runs (RFC 8252).
    pub(super) fn allows(&self, asked: &Self) -> bool {
        let (own, other) = (&self.uri, &asked.uri);
        self.text == asked.text
            || is_loopback(own)
                && own.scheme() == other.scheme()
                && own.host() == other.host()
                && (own.path(), own.query()) == (other.path(), other.query())
    }

    /// Where it leads, for the owner.
    pub(super) fn in_words(&self) -> String {
        let host = self.uri.host().unwrap_or_default().to_ascii_lowercase();
        if is_loopback(&self.uri) {
            return format!("{host}, which may be any program on the computer that is signing in");
        }
        host
    }

    pub(super) fn with_query(&self, pairs: &[(&str, &str)]) -> String {
        let joint = if self.uri.query().is_some() { '&' } else { '?' };
        // Pairs of text can always be encoded.
        let query = serde_urlencoded::to_string(pairs).unwrap_or_default();
        format!("{}{joint}{query}", self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_url_is_a_secure_origin() {
        for (given, origin) in [
            ("https://Brain.example.com/", "https://brain.example.com"),
            ("https://brain.example.com:443", "https://brain.example.com"),
            ("https://brain.example.com:8443", "https://brain.example.com:8443"),
            ("http://[::1]:8124", "http://[::1]:8124"),
        ] {
            assert_eq!(given.parse::<PublicUrl>().unwrap().as_str(), origin);
        }
        for bad in ["", "a.example", "http://a.example", "https://a.example/mcp", "https://a?b"] {
            assert!(bad.parse::<PublicUrl>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_redirect_whose_host_could_be_misread_is_refused() {
        for bad in [
            "https://good.example@bad.example/",
            "https://bad.example\\.good.example/",
            "https://good.example:x/",
            "https://g%6fod.example/",
            "https://gооd.example/",
            "https://good.example/#part",
            "https://good.example/\r\nSet-Cookie: a",
            "https:///path",
            "http://localhost.bad.example/",
            "http://192.168.1.2/",
            "javascript://localhost/%0aalert(1)",
            "/path",
        ] {
            assert!(RedirectUri::parse(bad).is_none(), "{bad}");
        }
    }

    #[test]
    fn only_a_loopback_redirect_may_change_its_port() {
        let allows = |own, asked| {
            RedirectUri::parse(own).unwrap().allows(&RedirectUri::parse(asked).unwrap())
        };
        assert!(allows("http://127.0.0.1/back", "http://127.0.0.1:5000/back"));
        assert!(!allows("http://127.0.0.1/back", "http://127.0.0.1:5000/other"));
        assert!(!allows("http://127.0.0.1/back", "https://a.example/back"));
        assert!(!allows("https://a.example/back", "https://a.example:5000/back"));
    }
}
