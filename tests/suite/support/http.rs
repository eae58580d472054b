use std::net::TcpStream;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::{LazyLock, Mutex};

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::World;
use super::wait::PATIENCE;

/// A client that uses no proxy and keeps no connection, so it never holds a server open.
pub fn http_client() -> &'static Client {
    static CLIENT: LazyLock<Client> = LazyLock::new(|| {
        // An error means that another test's client installed it first.
        #[expect(deprecated, reason = "the product's provider; tests speak no TLS through it")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let builder = Client::builder().no_proxy().tls_certs_only([]);
        builder.pool_max_idle_per_host(0).timeout(PATIENCE).build().unwrap()
    });
    &CLIENT
}

/// A port that stays free until the caller binds it.
///
/// It lies below the range that the kernel hands out, and an abstract socket named after it
/// keeps other tests away, those of other processes too.
pub fn free_port() -> u16 {
    static CLAIMS: Mutex<Vec<UnixDatagram>> = Mutex::new(Vec::new());
    let claimed = (21_000..32_000).find(|port| {
        let name = SocketAddr::from_abstract_name(format!("the-loop-test-port-{port}")).unwrap();
        let Ok(claim) = UnixDatagram::bind_addr(&name) else {
            return false;
        };
        CLAIMS.lock().unwrap().push(claim);
        // A probe that binds would be inherited by another test's fork and hold the port.
        TcpStream::connect(("127.0.0.1", *port)).is_err()
    });
    claimed.expect("a free port")
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn to(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, body: response.text().unwrap() }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.is(200)
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert!(self.status == status, "expected {status}, got {}: {}", self.status, self.body);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.body) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON ({error}), got {}: {}", self.status, self.body),
        }
    }
}

impl World {
    /// The API's URL for a path such as `/api/v1/health`. A work item's `#` needs no escaping.
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{}", self.api_port, path.replace('#', "%23"))
    }

    pub fn webhook_url(&self) -> String {
        format!("http://127.0.0.1:{}/gh-webhook", self.webhook_port)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Answer {
        Answer::to(http_client().get(self.url(path)))
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(http_client().post(self.url(path)).json(&body))
    }

    /// Calls one of the API's MCP tools.
    #[track_caller]
    pub fn call_tool(&self, name: &str, arguments: Value) -> Answer {
        let params = json!({"name": name, "arguments": arguments});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let request = http_client().post(self.url("/mcp"));
        Answer::to(request.header("accept", "application/json, text/event-stream").json(&body))
    }
}
