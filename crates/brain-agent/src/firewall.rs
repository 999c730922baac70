//! Limiting the agent's user's connections with nftables. Home Assistant OS has no Landlock, and
//! Landlock can't tell the house's network from the web.

use std::collections::BTreeSet;
use std::net::{SocketAddr, ToSocketAddrs};
use std::process::Stdio;

use crate::{Means, Result, Site, error};

const REJECT: &str = "reject with tcp reset";
/// The private address ranges, where Home Assistant, its proxies, other add-ons and devices are.
const LOCAL_NETWORKS: [&str; 2] = [
    "ip daddr { 0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 169.254.0.0/16, 172.16.0.0/12, \
     192.168.0.0/16 }",
    "ip6 daddr { ::1, fc00::/7, fe80::/10 }",
];

/// The rules for one user's TCP connections. They stay in force after the daemon stops, because a
/// terminal session may too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Firewall(String);

impl Site {
    /// The rules that this site's sessions need, or `None` if sessions run as the daemon's user. It
    /// blocks while it looks up the names of the model's servers.
    pub fn firewall(&self, gateway_port: u16) -> Option<Firewall> {
        if !self.user.is_apart {
            return None;
        }
        let behind_it = Self { means: Means { firewall: true, ..self.means }, ..self.clone() };
        let all_but = |ports: Vec<u16>| {
            let all: Vec<_> = ports.iter().chain([&gateway_port]).map(u16::to_string).collect();
            format!("tcp dport != {{ {} }} {REJECT}", all.join(", "))
        };
        // A model on the local network is opened at its own addresses, and not by its port alone.
        let models = self.model_servers().into_iter().flat_map(|it| it.to_socket_addrs()).flatten();
        let mut rules: Vec<_> =
            self.supervisor.iter().map(|it| format!("{} {REJECT}", bound_for(*it))).collect();
        rules.extend(
            models.collect::<BTreeSet<_>>().into_iter().map(|it| bound_for(it) + " accept"),
        );
        rules.push(all_but(behind_it.ports()));
        rules.extend(
            LOCAL_NETWORKS.map(|near| format!("{near} {}", all_but(behind_it.local_ports()))),
        );

        let uid = self.user.uid;
        let table = format!("inet brain_{uid}");
        let opens = format!("meta skuid {uid} tcp flags & (syn | ack) == syn");
        // nft applies these lines as one transaction. Priority -150 runs before NAT, which Docker
        // uses to redirect port 53.
        let mut lines = vec![
            format!("add table {table}"),
            format!("flush table {table}"),
            format!("add chain {table} sessions {{ type filter hook output priority -150 ; }}"),
        ];
        lines.extend(rules.iter().map(|rule| format!("add rule {table} sessions {opens} {rule}")));
        Some(Firewall(lines.join("\n")))
    }
}

/// Matches the connections to one address and port.
fn bound_for(server: SocketAddr) -> String {
    let family = if server.is_ipv4() { "ip" } else { "ip6" };
    format!("{family} daddr {} tcp dport {}", server.ip(), server.port())
}

impl Firewall {
    /// Installs the rules, replacing any earlier ones for the same user.
    #[doc(alias = "apply")]
    pub async fn raise(&self) -> Result<()> {
        let mut nft = tokio::process::Command::new("nft");
        nft.arg(&self.0).env_clear().env("PATH", "/usr/sbin:/sbin:/usr/bin:/bin");
        let ran = nft.stdin(Stdio::null()).output().await;
        let ran = ran.map_err(|cause| error(format!("nft can't be started: {cause}")))?;
        if ran.status.success() {
            return Ok(());
        }
        let stderr = String::from_utf8_lossy(&ran.stderr);
        Err(error(format!("nft failed: {}", stderr.lines().next().unwrap_or_default())))
    }
}
