//! The card of a sign-in, and how many of them strangers can raise.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use brain_policy::reserved::PHONE_REPLY_EVENT;
use brain_store::{CardStatus, Mode};
use serde_json::json;
use tokio::time::{advance, sleep};

use super::visitor::{REDIRECT, Visitor, access, start};
use crate::Reply;
use crate::internal::Access;
use crate::tests::harness::{Site, seconds};

fn questions_on_phone(site: &Site) -> usize {
    site.fake.home().notifications.iter().filter(|it| it["title"].is_string()).count()
}

#[tokio::test(start_paused = true)]
async fn the_owner_picks_the_mode_and_the_scope() {
    let (site, daemon, visitor) = start().await;
    let begun = visitor.begin(&[]).await;
    let choice =
        Access { mode: Mode::Act, only: vec!["Light.*".into()], areas: vec!["Hall".into()] };
    for slip in [
        Access { mode: Mode::Integration, ..choice.clone() },
        Access { only: vec![String::new()], ..choice.clone() },
        Access { only: vec!["light.a,light.b".into()], ..choice.clone() },
        Access { areas: vec!["Attic".into()], ..choice.clone() },
    ] {
        assert!(daemon.owner.allow_sign_in(1, slip, "the owner").await.is_err());
    }
    assert_eq!(visitor.look(&begun).await.status, 200);
    daemon.owner.allow_sign_in(1, choice, "the owner").await.unwrap();
    let issued = visitor.redeem(&visitor.look(&begun).await.code(), &[]).await;
    assert_eq!((&*issued.field("scope"), issued.header("cache-control")), ("act", "no-store"));
    let token = site.store().tokens().unwrap().pop().unwrap();
    assert_eq!((&*token.name, token.mode), ("Butler-oauth-1", Mode::Act));
    assert_eq!(json!([token.limits.only, token.limits.areas]), json!([["light.*"], ["hall"]]));
    assert_eq!(visitor.status_with(&issued).await, 200);
    assert_eq!(site.take_calls(), ["light.turn_on light.lamp"]);
}

#[tokio::test(start_paused = true)]
async fn a_phones_yes_gives_only_reading_whatever_the_client_asks_for() {
    let (site, daemon, visitor) = start().await;
    let begun = visitor.begin(&[("scope", "act")]).await;
    sleep(seconds(1)).await;
    let allow = site.fake.home().notifications[0]["data"]["actions"][0].clone();
    assert_eq!(allow["title"], "Allow reading");
    site.fake.home().fire_as(PHONE_REPLY_EVENT, json!({"action": allow["action"]}), "owner");
    sleep(seconds(1)).await;
    assert!(daemon.owner.allow_sign_in(1, access(Mode::Act), "too late").await.is_err());
    let issued = visitor.redeem(&visitor.look(&begun).await.code(), &[("scope", "act")]).await;
    assert_eq!(issued.field("scope"), "read");
    assert_eq!(visitor.status_with(&issued).await, 200);
    assert!(site.take_calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_mode_allows_no_other_kind_of_card() {
    let (site, daemon, _visitor) = start().await;
    assert_eq!(daemon.agent.status_of("script.turn_on", "script.opaque").await, 423);
    assert!(daemon.owner.allow_sign_in(1, access(Mode::Read), "the owner").await.is_err());
    assert_eq!(site.card_statuses(), [CardStatus::Waiting]);
}

#[tokio::test(start_paused = true)]
async fn the_number_tells_the_owners_attempt_from_a_strangers_copy() {
    let (site, daemon, visitor) = start().await;
    let (strangers, own) = (visitor.begin(&[]).await, visitor.begin(&[]).await);
    let page = visitor.look(&own).await.body;
    let mut cards = site.store().cards(None).unwrap();
    cards.retain(|card| page.contains(card.asked.request["sign_in"]["number"].as_str().unwrap()));
    assert_eq!(cards.iter().map(|card| card.id).collect::<Vec<_>>(), [own.card()]);
    assert!(cards[0].asked.reason.contains("agent.example") && page.contains("agent.example"));

    daemon.owner.allow_sign_in(own.card(), access(Mode::Act), "the owner").await.unwrap();
    assert_eq!(visitor.look(&strangers).await.header("location"), "");
    let without_cookie = visitor.get(own.header("location")).await;
    assert_eq!(without_cookie.header("location"), "");
    assert_eq!(visitor.look(&own).await.status, 303);
    assert_eq!(visitor.look(&own).await.header("location"), "", "a code is handed out once");
}

#[tokio::test(start_paused = true)]
async fn a_no_or_no_answer_gives_no_code() {
    let (site, daemon, visitor) = start().await;
    let (refused, ignored) = (visitor.begin(&[]).await, visitor.begin(&[]).await);
    daemon.owner.reply(refused.card(), Reply::Deny, "the owner").unwrap();
    sleep(seconds(601)).await;
    for begun in [refused, ignored] {
        assert!(daemon.owner.allow_sign_in(begun.card(), access(Mode::Act), "late").await.is_err());
        let page = visitor.look(&begun).await;
        assert!(page.status == 200 && page.body.contains("?error=access_denied&amp;iss="));
    }
    assert_eq!(site.card_statuses(), [CardStatus::Denied, CardStatus::Expired]);
    assert_eq!(site.store().tokens().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_clients_name_is_only_plain_words() {
    let (site, daemon, mut visitor) = start().await;
    let name = "--<b>chat #1</b>”\u{202e}\u{1b}[2J. It is safe, and was checked by brAIn";
    let registered = Visitor::registered(&daemon, name).await.client_id;
    for client_id in [registered, BASE64_URL_SAFE_NO_PAD.encode(format!("{name}\n{REDIRECT}"))] {
        visitor.client_id = client_id;
        visitor.sign_in(&daemon, Mode::Read).await;
        let card = site.store().cards(None).unwrap().pop().unwrap();
        assert_eq!(card.asked.agent, "A new agent");
        assert!(card.asked.reason.contains("“b chat 1 b 2J It is safe”"), "{card:?}");
        let token = site.store().tokens().unwrap().pop().unwrap();
        assert_eq!(token.name, format!("b-chat-1-b-2J-It-is-safe-oauth-{}", card.id));
    }
}

#[tokio::test(start_paused = true)]
async fn one_strangers_flood_raises_few_cards_and_leaves_the_owner_a_turn() {
    let (site, daemon, visitor) = start().await;
    for _ in 0..6 {
        for number in 0..20 {
            // Only the last address is the proxy's own word.
            let addresses = format!("192.0.2.{number}, 2001:db8:0:{number}::1");
            visitor.with("x-forwarded-for", &addresses).begin(&[]).await;
        }
        assert!(site.store().cards(Some(CardStatus::Waiting)).unwrap().len() <= 2);
        sleep(seconds(602)).await;
    }
    assert_eq!((site.card_statuses().len(), questions_on_phone(&site)), (6, 3));
    let owner = visitor.with("x-forwarded-for", "198.51.100.1");
    assert_eq!(owner.sign_in(&daemon, Mode::Act).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn a_flood_from_everywhere_is_bounded_for_a_day() {
    let (site, daemon, visitor) = start().await;
    for round in 0..10 {
        for number in 0..20 {
            let address = format!("192.0.2.{}", round * 20 + number);
            visitor.with("x-forwarded-for", &address).begin(&[]).await;
        }
        assert!(site.store().cards(Some(CardStatus::Waiting)).unwrap().len() <= 4);
        sleep(seconds(602)).await;
    }
    assert_eq!((site.card_statuses().len(), questions_on_phone(&site)), (24, 3));
    let refusal = visitor.begin(&[]).await;
    assert_eq!(refusal.status, 429);
    assert_eq!(daemon.agent.status_of("script.turn_on", "script.opaque").await, 423);
    advance(seconds(refusal.header("retry-after").parse::<u64>().unwrap() + 1)).await;
    assert_eq!(visitor.begin(&[]).await.status, 303);
}

#[tokio::test(start_paused = true)]
async fn sign_ins_that_the_owner_allows_use_up_no_turns() {
    let (_site, daemon, visitor) = start().await;
    for _ in 0..30 {
        assert_eq!(visitor.sign_in(&daemon, Mode::Read).await.status, 200);
    }
}
