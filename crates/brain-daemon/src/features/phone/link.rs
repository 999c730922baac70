//! Where in Home Assistant a tap on a notification finds the panel. Only the add-on's panel is there.

use std::sync::Arc;
use std::time::Duration;

use brain_haclient::Supervisor;
use brain_haclient::internal::addon_slug;
use serde_json::json;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::base::{ConversationId, HomeAssistant};

/// A card is better sent without a link than late.
const LOOK_UP_TIME: Duration = Duration::from_secs(3);

pub(crate) struct PanelLink {
    supervisor: Option<Arc<Supervisor>>,
    home_assistant: Arc<dyn HomeAssistant>,
    slug: OnceCell<String>,
}

/// Both pages work whether or not the add-on is in the sidebar. The older one can't pass a place on
/// to the panel, which then opens on Overview, where every waiting card is listed.
fn path(slug: &str, has_app_page: bool, conversation: Option<ConversationId>) -> String {
    match (has_app_page, conversation) {
        (true, Some(conversation)) => format!("/app/{slug}/chat/{conversation}"),
        (true, None) => format!("/app/{slug}/overview"),
        (false, _) => format!("/hassio/ingress/{slug}"),
    }
}

impl PanelLink {
    pub(crate) fn new(
        supervisor: Option<Arc<Supervisor>>,
        home_assistant: Arc<dyn HomeAssistant>,
    ) -> Self {
        Self { supervisor, home_assistant, slug: OnceCell::new() }
    }

    /// The path of a conversation, or else of Overview.
    pub(crate) async fn to(&self, conversation: Option<ConversationId>) -> Option<String> {
        let supervisor = self.supervisor.as_ref()?;
        let looking = async {
            let slug = self.slug.get_or_try_init(|| addon_slug(supervisor)).await.ok()?;
            // This is asked each time, since the add-on runs on through an upgrade of Home Assistant.
            let panels = self.home_assistant.command(json!({ "type": "get_panels" })).await.ok()?;
            Some(path(slug, panels.get("app").is_some(), conversation))
        };
        timeout(LOOK_UP_TIME, looking).await.ok()?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_passed_on_only_where_home_assistant_can() {
        let chat = Some(ConversationId(7));
        assert_eq!(path("local_brain", true, chat), "/app/local_brain/chat/7");
        assert_eq!(path("local_brain", true, None), "/app/local_brain/overview");
        assert_eq!(path("local_brain", false, chat), "/hassio/ingress/local_brain");
    }
}
