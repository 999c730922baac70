//! Pausing all agents from the phone or from an automation, and telling the phone of a pause.

use std::sync::Arc;

use brain_policy::reserved::PAUSE_BUTTON;

use super::phone::{Kind, Phone};
use crate::approvals::Approvals;

/// Who is said to have paused, when it comes by an event or by the integration's action.
pub(crate) const BY_HOME_ASSISTANT: &str = "Home Assistant";

pub(crate) struct Pausing {
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) phone: Arc<Phone>,
}

impl Pausing {
    pub(crate) fn event_fired(self: &Arc<Self>) {
        let pausing = self.clone();
        tokio::spawn(async move { pausing.pause(BY_HOME_ASSISTANT).await });
    }

    /// Pauses if this is the button for that, and an administrator pressed it.
    pub(crate) fn button_pressed(self: &Arc<Self>, button: &str, user_id: &str) {
        if button != PAUSE_BUTTON {
            return;
        }
        let pausing = self.clone();
        let user_id = user_id.to_owned();
        tokio::spawn(async move {
            match pausing.phone.administrator(&user_id).await {
                Ok(Some(name)) => pausing.pause(&format!("{name}, by phone")).await,
                Ok(None) => tracing::warn!("A press of Pause was not an administrator's."),
                Err(error) => tracing::warn!("A press of Pause could not be checked: {error}."),
            }
        });
    }

    async fn pause(&self, by: &str) {
        if let Err(error) = self.approvals.pause_agents(by).await {
            tracing::warn!("The pause will not last: {error}.");
        }
    }

    /// Tells the phone each time that a pause begins.
    pub(crate) async fn announce(&self) {
        let mut pause = self.approvals.pause.subscribe();
        while pause.changed().await.is_ok() {
            let Some(by) = pause.borrow_and_update().clone() else { continue };
            let message = format!(
                "Paused by {by}. Every change is refused until you resume, in brAIn's panel or \
                 with: brain resume"
            );
            self.phone.house.until_up().await;
            self.phone.alert(Kind::Pause, "", "all agents are paused", &message).await;
        }
    }
}
