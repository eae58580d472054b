//! Getting in: through a proxy, with a token, and from many tabs.

use std::fs;
use std::net::TcpStream;

use serde_json::json;

use super::*;
use crate::support::services::systemctl;

const MANUAL: &str = include_str!("../../../docs/api.md");
const TOKEN: &str = "made-up-api-token-of-some-length";

/// Runs nginx with the manual's own lines, and returns its address.
pub fn behind_nginx(world: &World) -> (Process, String) {
    let lines = MANUAL.split_once("```nginx").unwrap().1.split_once("```").unwrap().0;
    let (lines, port) = (lines.replace("4114", &world.api_port.to_string()), free_port());
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let folders = folders.map(|kind| format!("{kind}_temp_path nginx-{kind};")).concat();
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port}; {lines} }} }}"
    );
    fs::write(world.dir.join("nginx.conf"), config).unwrap();
    let mut command = world.command(nginx());
    command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(&world.dir);
    let mut nginx = Process::spawn(&mut command);
    wait_for("nginx to listen", || {
        assert!(nginx.is_running(), "{}", nginx.log());
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    (nginx, format!("http://127.0.0.1:{port}"))
}

#[test]
fn behind_nginx_the_page_asks_for_the_token_and_notices_an_outage() {
    in_sandbox(|| {
        let world = World::new();
        serve(&world);
        let (_nginx, url) = behind_nginx(&world);
        let page = Browser::at(&world, &url);
        let enter = |token| {
            page.fill("input[name=token]", token);
            page.press("Enter");
        };
        page.sees(".signin [role=alert]", "to let others in, set service.tokenEnv");
        world.set_env_file("API_TOKEN", TOKEN);
        world.configure("service: {tokenEnv: API_TOKEN}");
        page.call("reload", json!([]), json!({}));
        page.sees("h1", "needs its token");
        page.sees_no(".signin [role=alert]", "");
        enter("not-the-token");
        page.sees(".signin [role=alert]", "token is wrong");
        looks::take(&page, "locked");
        enter(TOKEN);
        page.sees("h1", "Everything is working");
        page.sees(".link", "Live");

        world.github.open_issue("octo/app", "alice", "Started from afar", "", &[LABEL]);
        page.visit("work");
        page.act(".entry button", "Start");
        page.sees(".entry:has-text('Started from afar') .pill", "idle");

        let from_elsewhere = |method, site| {
            let request = http_client().request(method, format!("{url}/api/v1/sessions"));
            let request = request.header("origin", "http://elsewhere.example").bearer_auth(TOKEN);
            let request = request.header("access-control-request-method", "GET");
            Answer::to(request.header("sec-fetch-site", site)).status
        };
        assert_eq!(from_elsewhere(reqwest::Method::GET, "cross-site"), 403);
        assert_eq!(from_elsewhere(reqwest::Method::OPTIONS, "none"), 403);

        page.visit("overview");
        systemctl(&world, &["stop", "the-loop-api.socket", "the-loop-api.service"]).ok();
        page.sees("[role=alert]", "The service is not answering");
        page.sees("h1", "Disconnected");
        assert_eq!(page.evaluate("document.title"), "Disconnected · the-loop");
        systemctl(&world, &["start", "the-loop-api.socket"]).ok();
        page.sees("h1", "Everything is working");
        page.sees(".link", "Live");
        page.sees_no("[role=alert]", "not answering");

        page.call("goto", json!([world.url("/") + "#/work"]), json!({}));
        page.call("open_tabs", json!([6]), json!({}));
        page.call("each_tab_sees", json!([".link.good"]), json!({}));
        begin(&world, "News for every tab", "the-loop start");
        page.call("each_tab_sees", json!(["a.item:has-text('News for every tab')"]), json!({}));
    });
}
