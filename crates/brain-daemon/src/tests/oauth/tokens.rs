//! Codes, access tokens and refresh tokens.

use brain_store::{Mode, TokenLimits};
use tokio::time::{advance, sleep};

use super::visitor::{URL, Visitor, access, set_public_url, start};
use crate::tests::harness::{SETTINGS, seconds};

const HOUR: u64 = 3_600;

#[tokio::test(start_paused = true)]
async fn a_code_needs_its_verifier_its_client_and_its_redirect() {
    let (site, daemon, visitor) = start().await;
    let code = visitor.get_code(&daemon, Mode::Act).await;
    let other = Visitor::registered(&daemon, "Other").await.client_id;
    for (change, error) in [
        (("code_verifier", &*"v".repeat(43)), "invalid_grant"),
        (("code_verifier", "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"), "invalid_grant"),
        (("code_verifier", ""), "invalid_request"),
        (("redirect_uri", "https://agent.example/other"), "invalid_grant"),
        (("client_id", &other), "invalid_grant"),
        (("code", "guessed"), "invalid_grant"),
        (("resource", "https://other.example/mcp"), "invalid_target"),
        (("grant_type", "client_credentials"), "unsupported_grant_type"),
    ] {
        assert_eq!(visitor.redeem(&code, &[change]).await.field("error"), error, "{change:?}");
    }
    assert_eq!(site.store().tokens().unwrap().len(), 1);
    assert_eq!(visitor.redeem(&code, &[]).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn a_code_and_a_yes_both_lapse() {
    let (_site, daemon, visitor) = start().await;
    let code = visitor.get_code(&daemon, Mode::Act).await;
    let begun = visitor.begin(&[]).await;
    daemon.owner.allow_sign_in(begun.card(), access(Mode::Act), "the owner").await.unwrap();
    advance(seconds(300)).await;
    assert_eq!(visitor.redeem(&code, &[]).await.field("error"), "invalid_grant");
    advance(seconds(900)).await;
    assert!(visitor.look(&begun).await.body.contains("This sign-in is over"));
}

#[tokio::test(start_paused = true)]
async fn a_code_that_is_used_twice_revokes_its_token() {
    let (site, daemon, visitor) = start().await;
    let code = visitor.get_code(&daemon, Mode::Act).await;
    let issued = visitor.redeem(&code, &[]).await;
    visitor.redeem(&code, &[("code_verifier", &"v".repeat(43))]).await;
    assert_eq!(visitor.status_with(&issued).await, 200, "a code alone can't cut an agent off");
    assert_eq!(visitor.redeem(&code, &[]).await.field("error"), "invalid_grant");
    assert_eq!(visitor.status_with(&issued).await, 401);
    assert!(site.store().tokens().unwrap()[1].revoked.is_some());
}

#[tokio::test(start_paused = true)]
async fn an_access_token_lasts_an_hour_and_refreshes_for_ninety_days() {
    let (_site, daemon, visitor) = start().await;
    let first = visitor.sign_in(&daemon, Mode::Act).await;
    advance(seconds(HOUR - 1)).await;
    assert_eq!(visitor.status_with(&first).await, 200);
    advance(seconds(1)).await;
    let refusal = visitor.bearing(&first.field("access_token")).turn_on_lamp().await;
    assert!(refusal.status == 401 && refusal.header("www-authenticate").contains("invalid_token"));

    advance(seconds(90 * 24 * HOUR - HOUR - 600)).await;
    let second = visitor.refresh(&first).await;
    assert_eq!(visitor.status_with(&second).await, 200);
    advance(seconds(600)).await;
    assert_eq!(visitor.status_with(&second).await, 401);
    assert_eq!(visitor.refresh(&second).await.field("error"), "invalid_grant");
}

#[tokio::test(start_paused = true)]
async fn a_refresh_ends_the_old_secrets_and_may_be_repeated_only_at_once() {
    let (site, daemon, visitor) = start().await;
    let first = visitor.sign_in(&daemon, Mode::Act).await;
    let other = Visitor::registered(&daemon, "Other").await;
    assert_eq!(other.refresh(&first).await.field("error"), "invalid_grant");
    let (second, again) = tokio::join!(visitor.refresh(&first), visitor.refresh(&first));
    assert_eq!(second.body, again.body);
    assert_ne!(second.field("refresh_token"), first.field("refresh_token"));
    assert_eq!((visitor.status_with(&first).await, visitor.status_with(&second).await), (401, 200));
    assert_eq!(site.store().tokens().unwrap().len(), 2);

    advance(seconds(60)).await;
    assert_eq!(visitor.refresh(&first).await.field("error"), "invalid_grant");
    assert_eq!(visitor.status_with(&second).await, 401);
    assert_eq!(visitor.refresh(&second).await.field("error"), "invalid_grant");
}

#[tokio::test(start_paused = true)]
async fn a_restart_keeps_the_secrets_and_still_knows_an_old_one() {
    let (site, daemon, mut visitor) = start().await;
    let first = visitor.sign_in(&daemon, Mode::Act).await;
    let second = visitor.refresh(&first).await;
    let unused_code = visitor.get_code(&daemon, Mode::Act).await;
    visitor.gateway = axum::Router::new();
    daemon.stop().await;
    let daemon = site.start().await;
    visitor.gateway = daemon.agent.gateway.clone();
    assert_eq!(visitor.redeem(&unused_code, &[]).await.field("error"), "invalid_grant");
    assert_eq!(visitor.status_with(&second).await, 200);
    let third = visitor.refresh(&second).await;
    assert_eq!(visitor.status_with(&third).await, 200);
    assert_eq!(visitor.refresh(&first).await.field("error"), "invalid_grant");
    assert_eq!(visitor.status_with(&third).await, 401);
}

#[tokio::test(start_paused = true)]
async fn the_owner_or_the_client_revokes_one_token_and_no_other() {
    let (_site, daemon, visitor) = start().await;
    let by_owner = visitor.sign_in(&daemon, Mode::Act).await;
    let by_client = visitor.sign_in(&daemon, Mode::Act).await;
    let kept = visitor.sign_in(&daemon, Mode::Act).await;
    daemon.owner.revoke(2).unwrap();
    for secret in [by_client.field("refresh_token"), "guessed".into()] {
        assert_eq!(
            visitor.send("POST", "/oauth/revoke", format!("token={secret}")).await.status,
            200
        );
    }
    for ended in [by_owner, by_client] {
        assert_eq!(visitor.status_with(&ended).await, 401);
        assert_eq!(visitor.refresh(&ended).await.field("error"), "invalid_grant");
    }
    assert_eq!(visitor.status_with(&kept).await, 200);
}

#[tokio::test(start_paused = true)]
async fn an_access_token_opens_only_mcp_at_the_address_it_was_made_for() {
    let (site, daemon, visitor) = start().await;
    let issued = visitor.sign_in(&daemon, Mode::Act).await;
    assert_eq!(visitor.bearing(&issued.field("access_token")).get("/api/states").await.status, 401);
    assert_eq!(visitor.bearing(&issued.field("refresh_token")).turn_on_lamp().await.status, 401);
    set_public_url(&site, "https://elsewhere.example");
    sleep(seconds(3)).await;
    assert_eq!(visitor.status_with(&issued).await, 401);
    assert_eq!(visitor.refresh(&issued).await.field("error"), "invalid_grant");
    site.write("settings.yaml", SETTINGS);
    sleep(seconds(3)).await;
    assert_eq!(visitor.status_with(&issued).await, 401);
    set_public_url(&site, URL);
    sleep(seconds(3)).await;
    assert_eq!(visitor.status_with(&issued).await, 200);
}

#[tokio::test(start_paused = true)]
async fn its_use_is_noted_and_a_later_limit_holds_with_no_new_sign_in() {
    let (site, daemon, visitor) = start().await;
    let issued = visitor.sign_in(&daemon, Mode::Act).await;
    let mut limits = TokenLimits::default();
    limits.rate = Some("1/hour".into());
    site.store().set_token_limits(2, &limits).unwrap();
    sleep(seconds(120)).await;
    for _ in 0..2 {
        assert_eq!(visitor.status_with(&issued).await, 200);
    }
    assert_eq!(site.take_calls(), ["light.turn_on light.lamp"]);
    sleep(seconds(1)).await;
    let token = site.store().tokens().unwrap().pop().unwrap();
    assert!(token.last_used.unwrap() >= token.created + seconds(120));
}

#[tokio::test(start_paused = true)]
async fn the_state_folder_holds_no_secret() {
    let (site, daemon, visitor) = start().await;
    let issued = visitor.sign_in(&daemon, Mode::Act).await;
    let files =
        ["state/brain.db", "state/brain.db-wal"].map(|it| std::fs::read(site.path(it)).unwrap());
    let stored = String::from_utf8_lossy(&files.concat()).into_owned();
    assert!(stored.contains("Butler-oauth-1"));
    let secrets = format!("{}.{}", issued.field("access_token"), issued.field("refresh_token"));
    for part in secrets.split(['_', '.']).filter(|part| part.len() > 20) {
        assert!(!stored.contains(part));
    }
}
