//! The TCP ports that a session may connect to.

use hyper::Uri;

use crate::Site;

const DNS: u16 = 53;
const HTTP: u16 = 80;
const HTTPS: u16 = 443;

impl Site {
    /// The ports that it needs for its model, the web and name look-ups, and those the owner adds.
    /// Home Assistant's is among them only if the model can't be reached without it, or if the owner
    /// lists it and the firewall closes it by address.
    pub fn ports(&self) -> Vec<u16> {
        let model: Vec<_> = self.model_servers().into_iter().map(|(_, port)| port).collect();
        let for_claude = model.is_empty().then_some(HTTPS);
        let web = [HTTP, HTTPS].into_iter().filter(|port| *port != self.home_assistant_port);
        self.local_ports().into_iter().chain(model).chain(web).chain(for_claude).collect()
    }

    /// The ports of [`Self::ports`] that may be used anywhere on the local network too.
    pub(crate) fn local_ports(&self) -> Vec<u16> {
        let wanted = [DNS].into_iter().chain(self.settings.ports.iter().copied());
        wanted.filter(|port| !self.closes(*port)).collect()
    }

    /// Home Assistant answers at many addresses, so its port is closed at all of them. The
    /// Supervisor has addresses of its own, and a firewall closes only those.
    fn closes(&self, port: u16) -> bool {
        port == self.home_assistant_port && (self.supervisor.is_empty() || !self.means.firewall)
    }

    /// The host and port of each model's server and proxy that `agent.env` names.
    pub(crate) fn model_servers(&self) -> Vec<(String, u16)> {
        let is_server = |name: &str| ["_BASE_URL", "_PROXY"].iter().any(|end| name.ends_with(end));
        let named = self.settings.env.iter().filter(|(name, _)| is_server(&name.to_uppercase()));
        named.filter_map(|(_, address)| host_and_port(address)).collect()
    }
}

fn host_and_port(address: &str) -> Option<(String, u16)> {
    let address: Uri = address.parse().ok()?;
    let usual = address.scheme_str().map(|scheme| if scheme == "http" { HTTP } else { HTTPS });
    Some((address.host()?.trim_matches(['[', ']']).into(), address.port_u16().or(usual)?))
}
