//! Points the tools that ignore `HTTPS_PROXY` at the agent's socket.

use std::collections::BTreeMap;
use std::path::Path;

use super::socket::ADDRESS;

pub fn add(variables: &mut BTreeMap<String, String>, home: &Path) {
    let (host, port) = (ADDRESS.ip(), ADDRESS.port());
    for name in ["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"] {
        variables.insert(name.to_owned(), format!("http://{ADDRESS}"));
    }
    // For Node's own `fetch`, with which Corepack downloads a package manager.
    variables.insert("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned());
    // Java exempts loopback by itself. It ignores HOME, and Maven's downloads would be lost.
    let ours = format!(
        "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port} \
         -Dhttps.proxyHost={host} -Dhttps.proxyPort={port} \
         -Daether.connector.http.useSystemProperties=true -Duser.home=\"{}\"",
        home.display()
    );
    let options = variables.entry("JAVA_TOOL_OPTIONS".to_owned()).or_default();
    *options = format!("{options} {ours}").trim_start().to_owned();
}
