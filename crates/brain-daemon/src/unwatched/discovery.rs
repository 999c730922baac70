//! In the add-on, telling Home Assistant where its integration finds the daemon.

use std::time::Duration;

use brain_policy::reserved::INTEGRATION;
use brain_store::Mode;
use jiff::Timestamp;

use crate::Core;
use crate::saving::replace;

const TOKEN_NAME: &str = "Home Assistant";
/// The token is kept whole, so that a restart of the add-on does not cut the integration off.
const TOKEN_FILE: &str = "integration-token";
const TRY_EVERY: Duration = Duration::from_secs(30);

impl Core {
    fn integration_token(&self) -> Result<String, Box<dyn std::error::Error>> {
        let (path, now) = (self.journal.folder.join(TOKEN_FILE), Timestamp::now());
        let (mut store, kept) = (self.journal.store(), std::fs::read_to_string(&path));
        if let Ok(secret) = kept
            && store.token(&secret)?.is_some_and(|token| token.works_at(now))
        {
            return Ok(secret);
        }
        for lost in store.tokens()? {
            if lost.name == TOKEN_NAME && lost.mode == Mode::Integration {
                store.revoke_token(lost.id, now)?;
            }
        }
        let secret = store.create_token(TOKEN_NAME, Mode::Integration, now, None)?;
        replace(&path, &secret)?;
        Ok(secret)
    }
}

pub(super) async fn announce(core: &Core) {
    let Some((supervisor, gateway)) = core.saving.supervisor.as_ref().zip(core.listening.get())
    else {
        return;
    };
    for tries in 0_u64.. {
        let announcing = async {
            let token = core.integration_token().map_err(|error| error.to_string())?;
            supervisor.announce(INTEGRATION, gateway.port(), &token).await
        };
        match announcing.await {
            Ok(()) => return,
            Err(why) if tries == 0 => {
                tracing::warn!("The integration is not announced yet: {why}. brAIn keeps trying.");
            }
            Err(_) => {}
        }
        tokio::time::sleep(TRY_EVERY).await;
    }
}
