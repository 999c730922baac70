//! Discovery, and the requests that are turned away before any card.

use brain_store::Mode;
use serde_json::json;

use super::visitor::{REDIRECT, URL, Visitor, start};
use crate::tests::harness::Site;

#[tokio::test(start_paused = true)]
async fn with_no_public_url_there_is_nothing_to_discover() {
    let site = Site::new();
    let visitor = Visitor::new(&site.start().await);
    for (method, path) in [
        ("GET", "/.well-known/oauth-protected-resource"),
        ("GET", "/.well-known/oauth-protected-resource/mcp"),
        ("GET", "/.well-known/oauth-authorization-server"),
        ("GET", "/.well-known/openid-configuration"),
        ("GET", "/oauth/authorize"),
        ("POST", "/oauth/register"),
        ("POST", "/oauth/token"),
    ] {
        assert_eq!(visitor.send(method, path, String::new()).await.status, 404, "{path}");
    }
    let refusal = visitor.turn_on_lamp().await;
    assert_eq!(
        (refusal.status, refusal.header("www-authenticate")),
        (401, r#"Bearer realm="brAIn""#)
    );
}

#[tokio::test(start_paused = true)]
async fn a_401_leads_to_the_endpoints() {
    let (_site, _daemon, visitor) = start().await;
    let refusal = visitor.turn_on_lamp().await;
    let (_, address) = refusal.header("www-authenticate").split_once("resource_metadata=").unwrap();
    let resource = visitor.get(address.trim_matches('"').strip_prefix(URL).unwrap()).await;
    assert_eq!(resource.field("resource"), format!("{URL}/mcp"));
    let server = visitor.get("/.well-known/oauth-authorization-server").await;
    assert_eq!(server.field("issuer"), URL);
    assert_eq!(server.field("token_endpoint"), format!("{URL}/oauth/token"));
    assert_eq!(visitor.get("/.well-known/openid-configuration").await.status, 404);
}

#[tokio::test(start_paused = true)]
async fn another_sites_page_is_refused_even_with_a_token() {
    let (site, _daemon, visitor) = start().await;
    let token = site.store().create_token("own", Mode::Act, jiff::Timestamp::now(), None).unwrap();
    let agent = visitor.bearing(&token);
    for origin in ["https://other.example", "http://brain.example", "http://127.0.0.1", "null"] {
        assert_eq!(agent.with("origin", origin).turn_on_lamp().await.status, 403, "{origin}");
        assert_eq!(visitor.with("origin", origin).begin(&[]).await.status, 403, "{origin}");
    }
    assert_eq!(visitor.with("sec-fetch-dest", "image").begin(&[]).await.status, 403);
    assert!(site.take_calls().is_empty() && site.card_statuses().is_empty());
    assert_eq!(agent.with("origin", URL).turn_on_lamp().await.status, 200);
    assert_eq!(agent.turn_on_lamp().await.status, 200);
    assert_eq!(visitor.with("sec-fetch-dest", "document").begin(&[]).await.status, 303);
}

#[tokio::test(start_paused = true)]
async fn a_bad_request_raises_no_card_and_is_sent_nowhere() {
    let (site, _daemon, visitor) = start().await;
    for change in [
        ("redirect_uri", "https://other.example/back"),
        ("redirect_uri", "https://agent.example/back/more"),
        ("redirect_uri", "https://agent.example/back?more"),
        ("redirect_uri", "http://agent.example/back"),
        ("client_id", "https://agent.example/client.json"),
        ("client_id", ""),
        ("response_type", "token"),
        ("code_challenge", ""),
        ("code_challenge", "short"),
        ("code_challenge_method", "plain"),
        ("code_challenge_method", ""),
        ("resource", "https://other.example/mcp"),
        ("state", &"s".repeat(3_000)),
    ] {
        let answer = visitor.begin(&[change]).await;
        assert_eq!((answer.status, answer.header("location")), (400, ""), "{change:?}");
    }
    assert!(site.card_statuses().is_empty());
    for harmless in [("redirect_uri", ""), ("resource", "HTTPS://Brain.example/")] {
        assert_eq!(visitor.begin(&[harmless]).await.status, 303, "{harmless:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_registration_needs_a_secure_redirect_and_is_bounded() {
    let (_site, _daemon, visitor) = start().await;
    for (metadata, error) in [
        (json!({"redirect_uris": ["http://agent.example/back"]}), "invalid_redirect_uri"),
        (json!({"redirect_uris": []}), "invalid_redirect_uri"),
        (json!({"redirect_uris": vec![REDIRECT; 100]}), "invalid_client_metadata"),
        (json!({"redirect_uris": vec![REDIRECT; 1_000]}), "invalid_request"),
        (json!("text"), "invalid_client_metadata"),
    ] {
        assert_eq!(visitor.register(metadata).await.field("error"), error);
    }
    let mixed = visitor.register(json!({"redirect_uris": ["editor://back", REDIRECT]})).await;
    assert!(mixed.status == 201 && !mixed.body.contains("editor"), "{mixed:?}");
}

#[tokio::test(start_paused = true)]
async fn registering_writes_nothing() {
    let (site, daemon, _visitor) = start().await;
    let database = rusqlite::Connection::open(site.path("state/brain.db")).unwrap();
    let version = || database.pragma_query_value(None, "data_version", |row| row.get::<_, i64>(0));
    let before = version().unwrap();
    for number in 0..500 {
        assert!(!Visitor::registered(&daemon, &format!("n{number}")).await.client_id.is_empty());
    }
    assert_eq!(version().unwrap(), before);
}
