//! Having Home Assistant check the triggers, conditions and actions that a draft changes.

use std::sync::Arc;
use std::time::Duration;

use brain_haclient::ClientError;
use brain_haconfig::internal::ChangedBlock;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::base::{Connection, HomeAssistant};

const WITHHELD: &str = "its words are withheld, since they could quote a secret. To see them, put \
    a plain value in place of the `!secret` or the private `!include`";
const VALIDATION_TIME: Duration = Duration::from_secs(20);

pub(crate) struct Validator {
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
}

impl Validator {
    /// Why Home Assistant rejects one of `blocks`. Its files most need mending while it is down, so
    /// no answer counts as no objection.
    pub(super) async fn objection_to(&self, blocks: &[ChangedBlock]) -> Option<String> {
        if blocks.is_empty() {
            return None;
        }
        timeout(VALIDATION_TIME, self.first_objection(blocks)).await.ok()?.ok()?
    }

    async fn first_objection(
        &self,
        blocks: &[ChangedBlock],
    ) -> Result<Option<String>, ClientError> {
        let mut connection = self.home_assistant.connect().await?;
        for ChangedBlock { owner, key, before, after, holds_secret } in blocks {
            let Some(error) = error_in(&mut *connection, key, after).await? else { continue };
            // A fault that was there before, such as a device that has gone, holds up no other edit.
            if let Some(before) = before
                && error_in(&mut *connection, key, before).await?.as_ref() == Some(&error)
            {
                continue;
            }
            let error = if *holds_secret { WITHHELD } else { &error };
            return Ok(Some(format!("Home Assistant rejects the {key} of {owner}: {error}")));
        }
        Ok(None)
    }
}

async fn error_in(
    connection: &mut dyn Connection,
    key: &str,
    block: &Value,
) -> Result<Option<String>, ClientError> {
    let check = |block: &Value| json!({ "type": "validate_config", key: block });
    let answer = match connection.command(check(block)).await {
        // If an empty block fails too, this Core is too old for the command. Otherwise the block
        // has broken the check itself, as it would when it is loaded.
        Err(ClientError::Command { message, .. }) => {
            return connection.command(check(&json!([]))).await.map(|_| Some(message));
        }
        answer => answer?,
    };
    Ok(answer.get(key).and_then(|result| result.get("error")?.as_str()).map(str::to_owned))
}
