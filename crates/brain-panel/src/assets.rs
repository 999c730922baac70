//! The page, its styles and its scripts, which are built into the program.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use include_dir::{Dir, include_dir};

static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets");

pub(crate) async fn page() -> Html<&'static str> {
    Html(include_str!("../assets/index.html"))
}

pub(crate) async fn file(Path(name): Path<String>) -> Result<Response, StatusCode> {
    let asset = ASSETS.files().find(|file| file.path().as_os_str() == name.as_str());
    let asset = asset.ok_or(StatusCode::NOT_FOUND)?;
    let content_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        // This route needs no sign-in, so it does not serve the HTML pages.
        _ => return Err(StatusCode::NOT_FOUND),
    };
    Ok(([(CONTENT_TYPE, content_type)], asset.contents()).into_response())
}

/// Why someone is not let in.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Refusal {
    SignedOut,
    UsedLink,
    NotAdministrator,
    /// Home Assistant could not be asked whether the user is an administrator.
    Unchecked,
}

impl Refusal {
    pub(crate) fn status(self) -> StatusCode {
        match self {
            // Not 401, which Home Assistant counts towards banning an address.
            Self::SignedOut | Self::UsedLink | Self::NotAdministrator => StatusCode::FORBIDDEN,
            Self::Unchecked => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    fn heading(self) -> &'static str {
        match self {
            Self::SignedOut => "Sign in to brAIn",
            Self::UsedLink => "This link no longer works",
            Self::NotAdministrator => "brAIn is for administrators",
            Self::Unchecked => "Home Assistant is not answering",
        }
    }

    /// What the person can do to get in.
    pub(crate) fn remedy(self) -> &'static str {
        match self {
            Self::SignedOut => {
                "Run “brain panel” where brAIn is running, and open the link that it prints."
            }
            Self::UsedLink => "Each works once, for ten minutes. Run “brain panel” for a new one.",
            Self::NotAdministrator => "Sign in to Home Assistant as an administrator.",
            Self::Unchecked => "brAIn can't check who you are until it does. Try again shortly.",
        }
    }
}

pub(crate) fn refused(refusal: Refusal) -> Response {
    let page = include_str!("../assets/refused.html")
        .replace("{heading}", refusal.heading())
        .replace("{remedy}", refusal.remedy());
    (refusal.status(), Html(page)).into_response()
}
