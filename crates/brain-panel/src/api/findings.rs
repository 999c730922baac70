//! Findings, and the owner's orders on them.

use axum::Json;
use axum::extract::{Path, State};
use brain_daemon::internal::{
    Advice, Remedy, StoredSurprise, SurpriseStatus, carry_out_order, surprises,
};
use brain_daemon::{FindingOrder, Standing};
use brain_fix::internal::MAX_STEPS;
use brain_store::internal::{findings_by_gravity, last_house_check};
use brain_store::{Finding, FindingStatus};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use super::{ApiResult, Empty};
use crate::PanelState;
use crate::error::ApiError;

/// How many findings the summary names besides the alarms.
const MAX_GRAVEST: usize = 3;

#[derive(Serialize)]
pub(super) struct FindingList {
    /// Gravest first.
    findings: Vec<ShownFinding>,
    /// When the house was last checked. `None` if it never was.
    checked: Option<Timestamp>,
    /// How many problems one plan can mend.
    max_steps: usize,
}

#[derive(Serialize)]
struct ShownFinding {
    #[serde(flatten)]
    finding: Finding,
    technical: String,
    remedies: Vec<Offer>,
    /// Whether it is being planned or fixed.
    is_busy: bool,
}

#[derive(Serialize)]
struct Offer {
    label: &'static str,
    #[serde(flatten)]
    remedy: Remedy,
}

/// What decides whether a remedy still has anything to do.
struct Situation {
    standing: Standing,
    working_tokens: Vec<i64>,
    surprises: Vec<StoredSurprise>,
}

impl Situation {
    fn calls_for(&self, remedy: &Remedy) -> bool {
        let status = |id| self.surprises.iter().find(|it| it.id == id).map(|it| it.status);
        match remedy {
            Remedy::RevokeToken { id, .. } => self.working_tokens.contains(id),
            Remedy::Resume { agent } => self.standing.paused_agents.contains(agent),
            Remedy::ConfirmLink { surprise } => {
                status(*surprise) != Some(SurpriseStatus::Confirmed)
            }
            _ => true,
        }
    }

    fn show(&self, finding: Finding) -> ShownFinding {
        let Advice { technical, mut remedies } = Advice::of(&finding);
        remedies.retain(|remedy| self.calls_for(remedy));
        let offer = |remedy: Remedy| Offer { label: remedy.label(), remedy };
        ShownFinding {
            technical,
            remedies: remedies.into_iter().map(offer).collect(),
            is_busy: self.standing.fixing.contains(&finding.id),
            finding,
        }
    }
}

pub(super) async fn list(State(panel): PanelState) -> ApiResult<FindingList> {
    let (findings, checked, tokens) = panel
        .with_store(|store| {
            Ok((findings_by_gravity(store)?, last_house_check(store)?, store.tokens()?))
        })
        .await?;
    let working = tokens.iter().filter(|token| token.works_at(Timestamp::now()));
    let situation = Situation {
        standing: panel.owner.standing(),
        working_tokens: working.map(|token| token.id).collect(),
        surprises: surprises(&panel.owner),
    };
    let findings = findings.into_iter().map(|finding| situation.show(finding)).collect();
    Ok(Json(FindingList { findings, checked, max_steps: MAX_STEPS }))
}

#[derive(Serialize)]
pub(super) struct Summary {
    /// When the house was last checked. `None` if it never was.
    checked: Option<Timestamp>,
    open: usize,
    /// The open security findings, newest first.
    security: Vec<Headline>,
    /// The gravest of the other open findings.
    gravest: Vec<Headline>,
}

#[derive(Serialize)]
struct Headline {
    id: i64,
    kind: String,
    title: String,
}

pub(super) async fn summary(State(panel): PanelState) -> ApiResult<Summary> {
    let (checked, mut findings) = panel
        .with_store(|store| Ok((last_house_check(store)?, findings_by_gravity(store)?)))
        .await?;
    findings.retain(|finding| finding.status == FindingStatus::Open);
    let open = findings.len();
    let (security, mut gravest): (Vec<_>, Vec<_>) = findings
        .into_iter()
        .map(|Finding { id, kind, title, .. }| Headline { id, kind, title })
        .partition(|headline| headline.kind == "security");
    gravest.truncate(MAX_GRAVEST);
    Ok(Json(Summary { checked, open, security, gravest }))
}

pub(super) async fn check_house(State(panel): PanelState) -> ApiResult<Empty> {
    panel.owner.check_house().await.map_err(ApiError::HouseCheck)?;
    Ok(Json(Empty {}))
}

pub(super) async fn act(
    State(panel): PanelState,
    Path(id): Path<i64>,
    Json(order): Json<FindingOrder>,
) -> ApiResult<Empty> {
    carry_out_order(&panel.owner, id, order).await.map_err(ApiError::Order)?;
    Ok(Json(Empty {}))
}

/// Gives one order to several findings. One that fails does not keep it from the others.
pub(super) async fn act_on_all(
    State(panel): PanelState,
    Json((ids, order)): Json<(Vec<i64>, FindingOrder)>,
) -> ApiResult<Empty> {
    // Spawned, because closing the page drops this future, which must not leave a group half done.
    let acting = tokio::spawn(async move {
        let mut result = Ok(());
        for id in ids {
            result = result.and(carry_out_order(&panel.owner, id, order.clone()).await);
        }
        result
    });
    acting.await?.map_err(ApiError::Order)?;
    Ok(Json(Empty {}))
}

#[derive(Deserialize)]
pub(super) struct Protection {
    entity_ids: Vec<String>,
    /// False takes a protection back.
    is_wanted: bool,
}

/// Protects doors in one save, and checks the house again so that their findings follow.
pub(super) async fn protect(
    State(panel): PanelState,
    Json(Protection { entity_ids, is_wanted }): Json<Protection>,
) -> ApiResult<Empty> {
    let saving = tokio::spawn(async move {
        let saved = panel.owner.save(|saved| {
            let mut lines = saved.protected_entities.clone();
            lines.retain(|line| !entity_ids.contains(line));
            lines.extend(entity_ids.iter().filter(|_| is_wanted).cloned());
            Map::from_iter([("protected_entities".into(), lines.into())])
        });
        saved.await.map_err(ApiError::Daemon)?;
        panel.owner.check_house().await.map_err(ApiError::HouseCheck)
    });
    saving.await??;
    Ok(Json(Empty {}))
}
