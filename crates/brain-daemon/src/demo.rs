//! A daemon on a fixed house, with no Home Assistant behind it.

use std::sync::Arc;
use std::time::Duration;

use brain_policy::{ApiRequest, Channel, House};

use crate::agents::Agent;
use crate::passage::Passed;
use crate::{Daemon, keep_time};

const NOTHING: &str = "This is the demo, so nothing was switched.";

impl Daemon {
    /// Runs on `house` until `stop` ends, and sends nothing anywhere. An imagined agent makes each of
    /// `requests`, so that there are real decisions and cards to look at.
    pub async fn run_demo(
        self,
        house: House,
        requests: Vec<ApiRequest>,
        stop: impl Future<Output = ()>,
    ) {
        let core = &self.core;
        core.show_only(house);
        core.check_house().await.ok();
        let agent = Arc::new(Agent::new(0, "demo agent".into(), Channel::ClientAct, None));
        for request in requests {
            let (core, agent) = (core.clone(), agent.clone());
            tokio::spawn(async move {
                let passed = core.pass_within(&agent, &request, Duration::from_hours(1)).await;
                if let Ok(Passed { mut flight, .. }) = passed {
                    flight.nothing_there = Some(NOTHING.into());
                    flight.succeeded();
                }
            });
        }
        tokio::select! {
            () = stop => {}
            () = core.journal.keep_flushing() => {}
            () = keep_time(core) => {}
        }
    }
}
