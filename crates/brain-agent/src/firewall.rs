//! Limiting the agent's user's connections with nftables. Home Assistant OS has no Landlock, and
//! Landlock can't tell the house's network from the web.

use std::process::Stdio;

use crate::{Result, Site, error};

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
    /// The rules that this site's sessions need, or `None` if sessions run as the daemon's user.
    pub fn firewall(&self, gateway_port: u16) -> Option<Firewall> {
        let listed = |ports: Vec<u16>| {
            let all: Vec<_> = ports.iter().chain([&gateway_port]).map(u16::to_string).collect();
            format!("tcp dport != {{ {} }} reject with tcp reset", all.join(", "))
        };
        let uid = self.user.uid;
        let anywhere = listed(self.ports());
        let named = listed(self.named_ports());
        let table = format!("inet brain_{uid}");
        let opens = format!("meta skuid {uid} tcp flags & (syn | ack) == syn");
        // nft applies these lines as one transaction. Priority -150 runs before NAT, which Docker
        // uses to redirect port 53.
        let mut lines = vec![
            format!("add table {table}"),
            format!("flush table {table}"),
            format!("add chain {table} sessions {{ type filter hook output priority -150 ; }}"),
            format!("add rule {table} sessions {opens} {anywhere}"),
        ];
        lines.extend(
            LOCAL_NETWORKS.map(|near| format!("add rule {table} sessions {opens} {near} {named}")),
        );
        self.user.is_apart.then(|| Firewall(lines.join("\n")))
    }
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
