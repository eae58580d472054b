//! Where an agent's verb is carried out: by the API, in this process, or later from the queue.

use std::fmt::Display;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::config::{CONFIG_VARIABLE, INSTANCE_VARIABLE, WORK_ITEM_VARIABLE};
use crate::core::engine::Engine;
use crate::model::{Caller, Error, ErrorKind, Result};
use crate::surfaces::cli::input::variable;
use crate::surfaces::cli::output;
use crate::sys::api_client::ApiClient;

/// A verb is a few outside calls, each with a deadline of its own.
pub const DEADLINE: Duration = Duration::from_secs(100);

type Operation<R, A> = fn(&Engine, &Caller, &R) -> Result<A>;

/// Carries out a verb for whoever runs the command.
pub struct Runner<'a> {
    engine: &'a Engine,
    pub caller: Caller,
    place: Place,
}

/// Where a verb is carried out.
enum Place {
    Api(ApiClient),
    /// With the token at hand: an operator's shell, or the outer end of a confined agent's socket.
    Here,
    /// Why not: no API answers, and this is a session or a shell without a token.
    Nowhere(Error),
}

impl<'a> Runner<'a> {
    pub fn new(engine: &'a Engine, caller: Caller, patience: Duration) -> Result<Self> {
        // The API could not tell who asks, and so would not hold it to its own item.
        if let Caller::Confined(_) = caller {
            return Ok(Self { engine, caller, place: Place::Here });
        }
        let config = engine.config();
        let in_session = [WORK_ITEM_VARIABLE, INSTANCE_VARIABLE, CONFIG_VARIABLE]
            .iter()
            .any(|name| variable(name).is_some());
        let place = match ApiClient::connect_within(&config, patience, DEADLINE) {
            Ok(Some(client)) => Place::Api(client),
            Ok(None) if !in_session && config.has_forge_tokens() => Place::Here,
            Ok(None) => Place::Nowhere(Error::config(
                "this verb needs the-loop's API, and none is running; the operator can set service.enabled: true and run `the-loop start`",
            )),
            Err(error) if error.kind == ErrorKind::Unavailable => Place::Nowhere(error),
            Err(error) => return Err(error),
        };
        Ok(Self { engine, caller, place })
    }

    pub fn get<R: Serialize, A: DeserializeOwned + Display>(
        &self,
        path: &str,
        operation: Operation<R, A>,
        request: R,
    ) -> Result<()> {
        self.print(|client| client.get(path, &request), operation, &request)
    }

    pub fn post<R: Serialize, A: DeserializeOwned + Display>(
        &self,
        path: &str,
        operation: Operation<R, A>,
        request: R,
    ) -> Result<()> {
        self.print(|client| client.post(path, &request), operation, &request)
    }

    pub fn post_or_queue<R: Serialize, A: DeserializeOwned + Display>(
        &self,
        path: &str,
        [now, queue]: [Operation<R, A>; 2],
        request: R,
    ) -> Result<()> {
        let queue = || queue(self.engine, &self.caller, &request).map(output::line);
        if let Place::Nowhere(_) = self.place {
            return queue();
        }
        match self.print(|client| client.post(path, &request), now, &request) {
            // The API died or is misconfigured. Whatever it got done, this counts as its retry.
            Err(error) if error.kind == ErrorKind::Unavailable => queue(),
            outcome => outcome,
        }
    }

    fn print<R, A: Display>(
        &self,
        call: impl FnOnce(&ApiClient) -> Result<A>,
        operation: Operation<R, A>,
        request: &R,
    ) -> Result<()> {
        let answer = match &self.place {
            Place::Api(client) => call(client),
            Place::Here => operation(self.engine, &self.caller, request),
            Place::Nowhere(why) => Err(why.clone()),
        };
        answer.map(output::line)
    }
}
