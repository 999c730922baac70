//! What the browser shows while an agent signs in. No page has a script, or anything to type.

use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, REFRESH};
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::attempts::Progress;
use super::error::OAuthError;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";
const STYLE: &str = ":root{color-scheme:light dark}\
    body{font:1.1rem/1.5 system-ui,sans-serif;max-width:32rem;margin:12vh auto;padding:0 1rem}\
    p{overflow-wrap:anywhere}strong{font-size:2.6rem;letter-spacing:.08em}";
/// The waiting page asks again, so that a stranger's sign-in holds no connection open.
const REFRESH_SECONDS: &str = "2";

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// `body` is HTML.
fn page(heading: &'static str, body: &str) -> Response {
    let html = format!(
        "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width\"><title>brAIn: {heading}</title>\
         <style>{STYLE}</style><main><h1>{heading}</h1>{body}</main></html>"
    );
    ([(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "no-referrer")], Html(html))
        .into_response()
}

/// An error is shown and not sent on, or brAIn's address could be used to send people anywhere.
pub(super) fn failure(error: OAuthError) -> Response {
    error.respond_with(page("Signing in failed", &format!("<p>{}</p>", escape(&error.to_string()))))
}

pub(super) fn show(progress: Progress) -> Response {
    match progress {
        Progress::Waiting { number, request } => {
            let body = format!(
                "<p>An agent that calls itself “{}” asks to connect to this house. A card is \
                 waiting in brAIn's panel, and in <code>brain cards</code>. Allow only the card \
                 that shows this number:</p><p><strong>{number}</strong></p>\
                 <p>This page then returns to {}.</p>\
                 <p>If someone sent you the link to this page, refuse the card.</p>",
                escape(&request.client_name),
                escape(&request.redirect_uri.in_words()),
            );
            ([(REFRESH, REFRESH_SECONDS)], page("Waiting for the owner", &body)).into_response()
        }
        Progress::Allowed(address) => Redirect::to(&address).into_response(),
        Progress::Refused(request) => {
            let body = format!(
                "<p>The owner said no, or nobody answered in time.</p>\
                 <p><a href=\"{}\">Return to {}</a></p>",
                escape(&request.response("error", "access_denied")),
                escape(&request.redirect_uri.in_words()),
            );
            page("Not allowed", &body)
        }
        Progress::Over => page(
            "This sign-in is over",
            "<p>It has ended, or was begun in another browser, or this browser keeps no cookies. If \
             the agent is not connected, begin again from the agent.</p>",
        ),
    }
}
