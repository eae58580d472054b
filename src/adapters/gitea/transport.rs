//! One request: the token, the deadline, throttling, paging, and Gitea's errors in our terms.

use std::io::Read;
use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode, redirect};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::client::Gitea;
use crate::config::mistyped_token;
use crate::model::{Context, Error, ErrorKind, ItemRef, Repo, Result, System, Time, locked, text};
use crate::sys::net;

const DEADLINE: Duration = Duration::from_secs(20);
const LARGEST_ANSWER: u64 = 64 << 20;
const MOST_REDIRECTS: usize = 5;
/// A server may allow fewer, so a short page ends nothing.
const PAGE: &str = "50";
/// So that a server which ignores `page` can't keep a reader for ever.
const MOST_PAGES: usize = 2000;
const USUAL_PAUSE_SECONDS: u64 = 60;
const LONGEST_PAUSE_SECONDS: u64 = 3600;

#[derive(Clone)]
pub(super) struct Request<'a> {
    gitea: &'a Gitea,
    method: Method,
    url: Url,
    body: Option<Value>,
}

pub(super) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Gitea {
    pub(super) fn origin(&self) -> Result<Url> {
        let host = self.host.as_ref();
        let host = host.ok_or_else(|| Error::config("integrations.gitea.host is not set"))?;
        Url::parse(&System::Gitea.origin(host))
            .map_err(|why| Error::config(format!("integrations.gitea.host is no host: {why}")))
    }

    /// A request for the API path made of `segments`, each escaped as one.
    pub(super) fn request(&self, method: Method, segments: &[&str]) -> Result<Request<'_>> {
        let mut url = self.origin()?;
        let mut path = url.path_segments_mut().expect("a web address has a path");
        path.pop_if_empty().extend(["api", "v1"]).extend(segments);
        drop(path);
        Ok(Request { gitea: self, method, url, body: None })
    }

    /// A request under `/repos/OWNER/NAME`.
    pub(super) fn on_repo(
        &self,
        method: Method,
        repo: &Repo,
        rest: &[&str],
    ) -> Result<Request<'_>> {
        if self.host.as_deref() != Some(repo.host()) {
            return Err(Error::refused(format!(
                "{} is not integrations.gitea.host, so the token is not sent there",
                repo.host()
            )));
        }
        self.request(method, &[&["repos", repo.owner(), repo.name()], rest].concat())
    }

    /// A request under `issues/N` or `pulls/N`, as `kind` says.
    pub(super) fn on_item(
        &self,
        method: Method,
        kind: &str,
        item: &ItemRef,
        rest: &[&str],
    ) -> Result<Request<'_>> {
        self.on_repo(method, &item.repo, &[&[kind, &item.number.to_string()], rest].concat())
    }

    /// It follows no redirect: reqwest's own policy would turn a redirected POST into a GET.
    pub(super) fn http(&self) -> Result<&Client> {
        if let Some(client) = self.http.get() {
            return Ok(client);
        }
        let builder = self.network.client(&self.origin()?, DEADLINE)?;
        let built = builder.redirect(redirect::Policy::none()).build();
        let client = built.context(|| "setting up the Gitea client")?;
        Ok(self.http.get_or_init(|| client))
    }

    pub(super) fn with_token(&self, request: RequestBuilder) -> Result<RequestBuilder> {
        match self.token.as_ref().map(ExposeSecret::expose_secret) {
            Some(token) if token.is_ascii() => Ok(request.bearer_auth(token)),
            Some(_) => Err(Error::config(mistyped_token(&self.token_names))),
            None => Err(Error::config(format!(
                "there is no Gitea token; set {} in the environment or the env file",
                self.token_names
            ))),
        }
    }

    pub(super) fn pause_until(&self, time: Time) {
        let mut until = locked(&self.paused_until);
        *until = time.max(*until);
    }

    fn require_no_pause(&self) -> Result<()> {
        match *locked(&self.paused_until) {
            until if until > Time::now() => Err(Error::unavailable(format!(
                "Gitea's rate limit was hit; requests resume at {until}"
            ))),
            _ => Ok(()),
        }
    }
}

impl Request<'_> {
    pub fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        self.url.query_pairs_mut().extend_pairs(pairs);
        self
    }

    /// Only what was written or changed in or after that second. A zero time leaves out nothing.
    pub fn since(self, time: Time) -> Self {
        match time.seconds() > 0 {
            true => self.query(&[("since", &time.to_string())]),
            false => self,
        }
    }

    pub fn body(mut self, body: Value) -> Self {
        self.body = Some(body);
        self
    }

    /// Any answer but a rate limit's refusal. A renamed repository redirects.
    pub fn send(mut self) -> Result<Answer> {
        for _ in 0..=MOST_REDIRECTS {
            let answer = self.send_once()?;
            let Some(to) = answer.header("location").filter(|_| answer.status.is_redirection())
            else {
                return Ok(answer);
            };
            let next = self.url.join(to).ok().filter(|it| it.origin() == self.url.origin());
            self.url = next.ok_or_else(|| {
                Error::config("Gitea redirects to another host; check integrations.gitea.host")
            })?;
        }
        Err(Error::failed("Gitea keeps redirecting; check integrations.gitea.host"))
    }

    fn send_once(&self) -> Result<Answer> {
        let gitea = self.gitea;
        gitea.require_no_pause()?;
        let mut request = gitea.http()?.request(self.method.clone(), self.url.clone());
        if let Some(body) = &self.body {
            request = request.json(body);
        }
        gitea.pulse.expect(DEADLINE);
        let answer = Answer::to(gitea.with_token(request.timeout(DEADLINE))?, LARGEST_ANSWER)?;
        // Gitea has no limit of its own, but a proxy in front of it may.
        if answer.status == StatusCode::TOO_MANY_REQUESTS {
            let asked = answer.header("retry-after").and_then(|it| it.parse().ok());
            let seconds = asked.unwrap_or(USUAL_PAUSE_SECONDS).clamp(1, LONGEST_PAUSE_SECONDS);
            gitea.pause_until(Time::now() + Duration::from_secs(seconds));
            gitea.require_no_pause()?;
        }
        Ok(answer)
    }

    pub fn done(self) -> Result<()> {
        self.send()?.check()
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        self.send()?.json()
    }

    /// `None` if the thing doesn't exist.
    pub fn optional<T: DeserializeOwned>(self) -> Result<Option<T>> {
        match self.json() {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// A list that comes whole. Gitea writes some empty ones as `null`.
    pub fn list<T: DeserializeOwned>(self) -> Result<Vec<T>> {
        Ok(self.json::<Option<_>>()?.unwrap_or_default())
    }

    pub fn all<T: DeserializeOwned>(self) -> Result<Vec<T>> {
        Ok(self.pages(1, |page: Option<Vec<T>>| page)?.0)
    }

    /// Every row, up to `empty_pages` empty pages in a row, and the server's time at the first.
    pub fn pages<P: DeserializeOwned, T>(
        self,
        empty_pages: usize,
        rows: fn(P) -> Option<Vec<T>>,
    ) -> Result<(Vec<T>, Time)> {
        let (mut all, mut began, mut empty) = (Vec::new(), None, 0);
        for page in 1..=MOST_PAGES {
            let answer =
                self.clone().query(&[("limit", PAGE), ("page", &page.to_string())]).send()?;
            let began = *began.get_or_insert_with(|| answer.server_time());
            let rows = rows(answer.json()?).unwrap_or_default();
            empty = if rows.is_empty() { empty + 1 } else { 0 };
            if empty == empty_pages {
                return Ok((all, began));
            }
            all.extend(rows);
        }
        Err(Error::failed(format!("Gitea's list {} has over {MOST_PAGES} pages", self.url.path())))
    }
}

impl Answer {
    pub fn to(request: RequestBuilder, limit: u64) -> Result<Self> {
        let response = request.send().map_err(|error| net::unreachable("Gitea", error))?;
        let (status, headers, mut body) = (response.status(), response.headers().clone(), vec![]);
        match response.take(limit + 1).read_to_end(&mut body) {
            Ok(size) if size as u64 > limit => {
                Err(Error::refused(format!("Gitea's answer has more than {limit} bytes")))
            }
            Ok(_) => Ok(Self { status, headers, body }),
            Err(error) => Err(Error::unavailable(format!("Gitea's answer broke off: {error}"))),
        }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn server_time(&self) -> Time {
        net::server_time(&self.headers).unwrap_or_else(Time::now)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.check()?;
        serde_json::from_slice(&self.body).context(|| "reading Gitea's answer")
    }

    pub fn message(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let own = body["message"].as_str().filter(|it| !it.is_empty());
        text::one_line(own.or(self.status.canonical_reason()).unwrap_or_default(), 300)
    }

    pub fn check(&self) -> Result<()> {
        if self.status.is_success() {
            return Ok(());
        }
        let message = format!("Gitea {}: {}", self.status.as_u16(), self.message());
        Err(match self.status.as_u16() {
            401 => Error::config(format!("{message}; the token is wrong, so replace it")),
            403 => Error::refused(format!("{message}; check the token's rights")),
            404 | 410 => Error::not_found(message),
            408 | 429 | 500.. => Error::unavailable(message),
            400.. => Error::refused(message),
            _ => Error::failed(message),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_the_configured_server() {
        let gitea = Gitea::at(Some("code.example"), Some("secret".into()));
        let on = |repo: &str| gitea.on_repo(Method::GET, &repo.parse().unwrap(), &["a/b c"]);
        assert!(on("gitea:other.example/ann/app").is_err());
        let url = on("gitea:code.example/ann/app").unwrap().url;
        assert_eq!(url.as_str(), "https://code.example/api/v1/repos/ann/app/a%2Fb%20c");
    }
}
