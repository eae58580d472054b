//! One request: the token, the deadline, redirects, rate limits and paging.

use std::time::Duration;

use reqwest::blocking::{Client, Response};
use reqwest::{Method, StatusCode, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::answer::Answer;
use super::app::App;
use super::client::{Endpoint, GitHub};
use super::jwt;
use crate::config::mistyped_token;
use crate::model::{Context, Error, ItemRef, Repo, Result, Time, locked, text};
use crate::sys::{net, rest};

const DEADLINE: Duration = Duration::from_secs(20);
const API_VERSION: &str = "2022-11-28";
const MOST_REDIRECTS: usize = 5;
/// A new token may be refused until all of GitHub knows it.
const TOKEN_SPREADS: Duration = Duration::from_secs(2);

/// A value with the ETag that makes asking for it again free.
pub struct Tagged<T> {
    pub value: T,
    pub etag: Option<String>,
}

/// Who makes a request.
#[derive(Clone, Copy)]
pub(super) enum Sender<'a> {
    /// The App's installation on this repository, or without an App the token.
    For(&'a Repo),
    Token,
    App,
    Nobody,
}

pub(super) struct Request<'a> {
    github: &'a GitHub,
    sender: Sender<'a>,
    host: &'a str,
    method: Method,
    url: Url,
    body: Option<Value>,
    etag: Option<&'a str>,
}

impl GitHub {
    /// A request for the API path made of `segments`, each escaped as one.
    pub(super) fn request<'a>(
        &'a self,
        method: Method,
        repo: &'a Repo,
        segments: &[&str],
    ) -> Result<Request<'a>> {
        self.request_as(Sender::For(repo), method, segments)
    }

    /// One that is for no repository goes to the default host.
    pub(super) fn request_as<'a>(
        &'a self,
        sender: Sender<'a>,
        method: Method,
        segments: &[&str],
    ) -> Result<Request<'a>> {
        let host = match sender {
            Sender::For(repo) => repo.host(),
            _ => &self.shared.default_host,
        };
        let base = &self.endpoint(host)?.base;
        let bad_base = || {
            Error::config(format!(
                "{base:?} is not an API address; correct integrations.github.api.baseUrl"
            ))
        };
        let mut url = Url::parse(base).map_err(|_| bad_base())?;
        url.path_segments_mut().map_err(|()| bad_base())?.pop_if_empty().extend(segments);
        Ok(Request { github: self, sender, host, method, url, body: None, etag: None })
    }

    /// A request under `/repos/OWNER/NAME`.
    pub(super) fn on_repo<'a>(
        &'a self,
        method: Method,
        repo: &'a Repo,
        rest: &[&str],
    ) -> Result<Request<'a>> {
        self.request(method, repo, &[&["repos", repo.owner(), repo.name()], rest].concat())
    }

    /// A request under `issues/N` or `pulls/N`, as `kind` says.
    pub(super) fn on_item<'a>(
        &'a self,
        method: Method,
        kind: &str,
        item: &'a ItemRef,
        rest: &[&str],
    ) -> Result<Request<'a>> {
        self.on_repo(method, &item.repo, &[&[kind, &item.number.to_string()], rest].concat())
    }

    pub(super) fn graphql<T: DeserializeOwned>(
        &self,
        repo: &Repo,
        query: &str,
        variables: Value,
    ) -> Result<T> {
        #[derive(Deserialize)]
        struct Reply {
            #[serde(default)]
            data: Value,
            #[serde(default)]
            errors: Vec<Problem>,
        }
        #[derive(Deserialize)]
        struct Problem {
            r#type: Option<String>,
            message: String,
        }
        let mut request = self.request(Method::POST, repo, &["graphql"])?;
        let path = request.url.path().replace("/api/v3/graphql", "/api/graphql");
        request.url.set_path(&path);
        let reply: Reply =
            request.body(json!({ "query": query, "variables": variables })).json()?;
        let Some(problem) = reply.errors.first() else {
            return serde_json::from_value(reply.data).context(|| "reading GitHub's answer");
        };
        let message = format!("GitHub: {}", text::one_line(&problem.message, 300));
        Err(match problem.r#type.as_deref() {
            Some("NOT_FOUND") => Error::not_found(message),
            None if problem.message.starts_with("Something went wrong") => {
                Error::unavailable(message)
            }
            _ => Error::refused(message),
        })
    }

    fn endpoint(&self, host: &str) -> Result<&Endpoint> {
        self.shared.hosts.get(host).ok_or_else(|| {
            Error::refused(format!("no repository on {host} is declared, so the token is not sent there; add one to `repositories`"))
        })
    }

    fn client(&self, host: &str, url: &Url) -> Result<&Client> {
        let slot = &self.endpoint(host)?.client;
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        // reqwest's own policy would turn a redirected POST into a GET.
        let built =
            self.shared.network.client(url, DEADLINE)?.redirect(redirect::Policy::none()).build();
        let client = built.context(|| "setting up the GitHub client")?;
        Ok(slot.get_or_init(|| client))
    }

    pub(super) fn token_for(&self, repo: &Repo) -> Result<SecretString> {
        match self.app_on(repo.host()) {
            Some(app) => self.installation_token(app, repo),
            None => self.token().map(SecretString::from),
        }
    }

    fn token(&self) -> Result<&str> {
        let token = self.shared.token.as_ref().map(ExposeSecret::expose_secret);
        let names = || self.shared.token_variables.join(" or ");
        let token = token.ok_or_else(|| {
            Error::config(format!(
                "there is no GitHub token; set {} in the environment or the env file",
                names()
            ))
        })?;
        match token.is_ascii() {
            true => Ok(token),
            false => Err(Error::config(mistyped_token(&names()))),
        }
    }

    fn within_deadline<T>(&self, call: impl FnOnce() -> T) -> T {
        let Some(watch) = &self.watch else {
            return call();
        };
        {
            let mut calls = locked(&watch.calls);
            *calls += 1;
            watch.pulse.expect(DEADLINE);
        }
        let result = call();
        let mut calls = locked(&watch.calls);
        *calls -= 1;
        if *calls == 0 {
            watch.pulse.beat();
        }
        result
    }
}

impl<'a> Request<'a> {
    pub fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        self.url.query_pairs_mut().extend_pairs(pairs);
        self
    }

    pub fn body(mut self, body: Value) -> Self {
        self.body = Some(body);
        self
    }

    pub fn unless(mut self, etag: Option<&'a str>) -> Self {
        self.etag = etag;
        self
    }

    /// Aims at an address that GitHub gave, which must be GitHub's own: the token goes with it.
    pub fn follow(&mut self, address: &str) -> Result<()> {
        let next = self.url.join(address).ok().filter(|next| next.origin() == self.url.origin());
        let elsewhere = || {
            Error::failed(format!(
                "GitHub pointed outside {}; check integrations.github.api.baseUrl",
                self.url.origin().ascii_serialization()
            ))
        };
        self.url = next.ok_or_else(elsewhere)?;
        Ok(())
    }

    /// Any answer but a rate limit's refusal.
    pub fn send(&mut self) -> Result<Answer> {
        let mut moved = false;
        for _ in 0..=MOST_REDIRECTS {
            let mut answer = self.send_once()?;
            answer.moved = moved;
            let Some(location) =
                answer.header("location").filter(|_| answer.status.is_redirection())
            else {
                return Ok(answer);
            };
            moved |= matches!(answer.status.as_u16(), 301 | 308);
            self.follow(location)?;
        }
        Err(Error::failed("GitHub keeps redirecting; check integrations.github.api.baseUrl"))
    }

    fn send_once(&self) -> Result<Answer> {
        let (quota, resource) = self.quota();
        self.github.shared.limits.admit(&quota, resource)?;
        match (self.sender, self.github.app_on(self.host)) {
            (Sender::Nobody, _) => self.exchange(None),
            (Sender::App, Some(app)) => self.send_as_app(app),
            (Sender::For(repo), Some(app)) => self.send_as_installation(app, repo),
            _ => self.exchange(Some(self.github.token()?)),
        }
    }

    fn send_as_app(&self, app: &App) -> Result<Answer> {
        let send_at = |now| self.exchange(Some(jwt::sign(&app.key, now)?.expose_secret()));
        let answer = send_at(Time::now())?;
        let theirs = answer.server_time();
        let is_clock_off = Time::now().distance(theirs) > jwt::LEEWAY / 2;
        match answer.status == StatusCode::UNAUTHORIZED && is_clock_off {
            true => send_at(theirs),
            false => Ok(answer),
        }
    }

    /// A 401 has done nothing, so the request can be made again.
    fn send_as_installation(&self, app: &App, repo: &Repo) -> Result<Answer> {
        let send_with = |token: &SecretString| -> Result<Option<Answer>> {
            let answer = self.exchange(Some(token.expose_secret()))?;
            Ok(Some(answer).filter(|it| it.status != StatusCode::UNAUTHORIZED))
        };
        let old = self.github.installation_token(app, repo)?;
        if let Some(answer) = send_with(&old)? {
            return Ok(answer);
        }
        app.forget(&old);
        let new = self.github.installation_token(app, repo)?;
        if let Some(answer) = send_with(&new)? {
            return Ok(answer);
        }
        std::thread::sleep(TOKEN_SPREADS);
        send_with(&new)?
            .ok_or_else(|| Error::unavailable("GitHub refuses the token that it has just made"))
    }

    /// Whose quota this request counts against, and which.
    fn quota(&self) -> (String, &'static str) {
        let is_graphql = self.url.path().ends_with("/graphql") && self.method == Method::POST;
        let resource = if is_graphql { "graphql" } else { "core" };
        match self.sender {
            Sender::App | Sender::Nobody => (self.host.to_owned(), "app"),
            Sender::For(repo) if self.github.app_on(self.host).is_some() => {
                (format!("{}/{}", self.host, repo.owner().to_ascii_lowercase()), resource)
            }
            _ => (self.host.to_owned(), resource),
        }
    }

    fn exchange(&self, token: Option<&str>) -> Result<Answer> {
        let (github, (quota, resource)) = (self.github, self.quota());
        let mut request = (github.client(self.host, &self.url)?)
            .request(self.method.clone(), self.url.clone())
            .timeout(DEADLINE)
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", API_VERSION);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(etag) = self.etag {
            request = request.header("if-none-match", etag);
        }
        if let Some(body) = &self.body {
            request = request.json(body);
        }
        let answer =
            github.within_deadline(|| Answer::read(request.send().map_err(unanswered)?))?;
        let is_limited =
            answer.is_rate_limited() || (resource == "graphql" && answer.is_graphql_rate_limited());
        // A stranger's quota is the machine's, and says nothing of ours.
        if token.is_some() {
            github.shared.limits.note(&quota, resource, &answer.headers, is_limited)?;
        }
        Ok(answer)
    }

    pub fn done(mut self) -> Result<()> {
        self.send()?.check()
    }

    pub fn json<T: DeserializeOwned>(mut self) -> Result<T> {
        self.send()?.json()
    }

    /// `None` if the thing doesn't exist, or was deleted.
    pub fn optional<T: DeserializeOwned>(mut self) -> Result<Option<T>> {
        let answer = self.send()?;
        let deleted = answer.status == StatusCode::GONE && answer.message().contains("deleted");
        if answer.status == StatusCode::NOT_FOUND || deleted {
            return Ok(None);
        }
        answer.json().map(Some)
    }

    /// `None` if it still has the ETag given to [`Self::unless`].
    pub fn changed<T: DeserializeOwned>(mut self) -> Result<Option<Tagged<T>>> {
        let answer = self.send()?;
        if answer.status == StatusCode::NOT_MODIFIED {
            return Ok(None);
        }
        Ok(Some(Tagged { value: answer.json()?, etag: answer.etag() }))
    }

    /// Every page of a list.
    pub fn all<T: DeserializeOwned>(self) -> Result<Vec<T>> {
        Ok(self.all_changed(|page: Vec<T>| page)?.map(|list| list.value).unwrap_or_default())
    }

    /// Every page of a list, or `None` if it is unchanged. An ETag covers one page, so a list
    /// that fills its first gets none.
    pub fn all_changed<P: DeserializeOwned, T>(
        self,
        rows: fn(P) -> Vec<T>,
    ) -> Result<Option<Tagged<Vec<T>>>> {
        const PAGE: usize = 100;
        let mut request = self.query(&[("per_page", &PAGE.to_string())]);
        let mut value = Vec::new();
        for _ in 0..rest::Request::MOST_PAGES {
            let answer = request.send()?;
            if answer.status == StatusCode::NOT_MODIFIED {
                return Ok(None);
            }
            value.extend(rows(answer.json()?));
            let Some(next) = answer.next_page() else {
                let etag = answer.etag().filter(|_| value.len() < PAGE);
                return Ok(Some(Tagged { value, etag }));
            };
            request.etag = None;
            request.follow(&next)?;
        }
        Err(too_many_pages(request.url.path()))
    }

    /// The file that this request redirects to. It is on another host, which gets no token.
    pub fn download(mut self) -> Result<Response> {
        let mut answer = self.send_once()?;
        if let (StatusCode::MOVED_PERMANENTLY, Some(renamed)) =
            (answer.status, answer.header("location"))
        {
            self.follow(renamed)?;
            answer = self.send_once()?;
        }
        let url = answer.header("location").and_then(|location| self.url.join(location).ok());
        let url = url.ok_or_else(|| answer.error())?;
        let builder = self.github.shared.network.client(&url, DEADLINE)?;
        let client = builder.build().context(|| "setting up the GitHub client")?;
        client
            .get(url)
            .timeout(DEADLINE)
            .send()
            .and_then(Response::error_for_status)
            .map_err(unanswered)
    }
}

fn unanswered(error: reqwest::Error) -> Error {
    net::unreachable("GitHub", error)
}

pub(super) fn too_many_pages(list: &str) -> Error {
    Error::failed(format!("GitHub's list {list} has over {} pages", rest::Request::MOST_PAGES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_the_configured_api() {
        let github = GitHub::with_token("github.com", "http://127.0.0.1:9/api/v3", "secret".into());
        let [ours, other] = ["a/b", "other.example/a/b"].map(|name| name.parse::<Repo>().unwrap());
        assert!(github.request(Method::GET, &other, &["user"]).is_err());
        let mut request = github.request(Method::GET, &ours, &["labels", "a/b c"]).unwrap();
        assert_eq!(request.url.path(), "/api/v3/labels/a%2Fb%20c");
        assert!(request.follow("http://127.0.0.1:10/user").is_err());
        assert!(request.follow("/api/v3/repositories/1").is_ok());
    }
}
