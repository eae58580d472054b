//! One request, from its address to its answer.

use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::answer::Answer;
use super::client::Rest;
use crate::model::{Error, Result, optional};

const LARGEST_ANSWER: u64 = 64 << 20;
const MOST_REDIRECTS: usize = 5;

#[derive(Clone)]
pub struct Request<'a> {
    rest: &'a Rest,
    method: Method,
    url: Url,
    body: Option<Value>,
}

impl Rest {
    /// A request for the path below the API's address made of `segments`, each escaped as one.
    pub fn request(&self, method: Method, segments: &[&str]) -> Result<Request<'_>> {
        let mut url = self.base()?.clone();
        url.path_segments_mut().expect("a web address has a path").pop_if_empty().extend(segments);
        Ok(Request { rest: self, method, url, body: None })
    }
}

impl Request<'_> {
    /// So that a server which ignores paging can't keep a reader for ever.
    pub const MOST_PAGES: usize = 2000;

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        self.url.query_pairs_mut().extend_pairs(pairs);
        self
    }

    pub fn body(mut self, body: Value) -> Self {
        self.body = Some(body);
        self
    }

    /// The same request at an address that the server has named, which must be its own.
    pub fn moved_to(mut self, address: &str) -> Result<Self> {
        let next = self.url.join(address).ok().filter(|it| it.origin() == self.url.origin());
        self.url = next.ok_or_else(|| Error::config(self.misled("redirects to another host")))?;
        Ok(self)
    }

    /// Any answer but a rate limit's refusal. A renamed repository redirects.
    pub fn send(mut self) -> Result<Answer> {
        for _ in 0..=MOST_REDIRECTS {
            let target = (self.method.clone(), self.url.clone());
            let answer = self.rest.send(target, self.body.as_ref(), LARGEST_ANSWER)?;
            match answer.header("location").filter(|_| answer.status.is_redirection()) {
                Some(to) => self = self.moved_to(to)?,
                None => return Ok(answer),
            }
        }
        Err(Error::failed(self.misled("keeps redirecting")))
    }

    fn misled(&self, how: &str) -> String {
        format!("{} {how}; check {}", self.rest.title(), self.rest.dialect.address_key)
    }

    pub fn done(self) -> Result<()> {
        self.send()?.check()
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        self.send()?.json()
    }

    /// `None` if the thing doesn't exist.
    pub fn optional<T: DeserializeOwned>(self) -> Result<Option<T>> {
        optional(self.json())
    }
}
