//! What an add-on asks of the Supervisor: its own options, and announcing itself.

use std::time::Duration;

use hyper::Method;
use serde_json::{Map, Value, json};

use crate::rest::Rest;
use crate::{ClientError, Server};

const INFO: &str = "/addons/self/info";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// The Supervisor, as an add-on reaches it.
pub struct Supervisor {
    rest: Rest,
    server: Server,
}

impl Supervisor {
    /// `address` is `http://supervisor` in an add-on. Connects to nothing yet.
    pub fn new(address: &str, token: &str) -> Result<Self, ClientError> {
        let server = Server::new(address, token)?;
        Ok(Self { rest: Rest::new(&server, server.tls()?), server })
    }

    /// Home Assistant, through the Supervisor.
    pub fn home_assistant(&self) -> Server {
        Server::behind_supervisor(&self.server.base, &self.server.token)
    }

    /// The options as they are now, with their secrets filled in.
    pub async fn options(&self) -> Result<Map<String, Value>, String> {
        self.send(Method::GET, "/addons/self/options/config", None).await
    }

    /// Sets these options, and leaves the others. One that is null is taken out.
    pub async fn change_options(&self, changes: &Map<String, Value>) -> Result<(), String> {
        // Saving replaces every option. So start from the options as the owner wrote them, in which
        // `!secret` references are not filled in.
        let Some(Value::Object(mut options)) =
            self.send(Method::GET, INFO, None).await?.remove("options")
        else {
            return Err("the Supervisor did not show the add-on's options".into());
        };
        options.extend(changes.clone());
        options.retain(|_, value| !value.is_null());
        let body = json!({ "options": options });
        self.send(Method::POST, "/addons/self/options", Some(body)).await.map(drop)
    }

    /// Has Home Assistant offer the integration `domain`, for this port of the add-on and this
    /// token. Saying the same again changes nothing.
    pub async fn announce(&self, domain: &str, port: u16, token: &str) -> Result<(), String> {
        let host = self.send(Method::GET, INFO, None).await?.remove("hostname");
        let host = host.ok_or("the Supervisor did not give the add-on's host name")?;
        let config = json!({ "host": host, "port": port, "token": token });
        let body = json!({ "service": domain, "config": config });
        self.send(Method::POST, "/discovery", Some(body)).await.map(drop)
    }

    pub(crate) async fn slug(&self) -> Result<String, String> {
        match self.send(Method::GET, INFO, None).await?.remove("slug") {
            Some(Value::String(slug)) => Ok(slug),
            _ => Err("the Supervisor did not give the add-on's slug".into()),
        }
    }

    async fn send(
        &self,
        method: Method,
        route: &str,
        body: Option<Value>,
    ) -> Result<Map<String, Value>, String> {
        let exchange =
            async { self.rest.json(self.rest.request(method, route, body).await?).await };
        let Ok(Ok(Some(mut answer))) = tokio::time::timeout(ANSWER_TIMEOUT, exchange).await else {
            return Err("the Supervisor is not answering".into());
        };
        let is_ok = answer.get("result") == Some(&json!("ok"));
        match answer.get_mut("data").map(Value::take) {
            Some(Value::Object(data)) if is_ok => Ok(data),
            _ => {
                // The rest of the Supervisor's message quotes every option, including API keys, so
                // it is cut off.
                let said = answer.get("message").and_then(Value::as_str).unwrap_or_default();
                Err(format!(
                    "the Supervisor said: {}",
                    said.split(". Got ").next().unwrap_or_default()
                ))
            }
        }
    }
}
