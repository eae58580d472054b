//! Questions from one member to another. Each is sent once, as it may be a command.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_nats::{Message, Request, RequestErrorKind};
use tokio::time::timeout;

use super::api::{Api, header_map};
use super::spill::{self, Purpose};
use crate::model::{Context, Error, Result, Stop};
use crate::ports::cluster::Answer;

/// With it, the body says why there is no answer.
const FAILED: &str = "The-Loop-Failed";
const MOST_AT_ONCE: usize = 128;

pub async fn ask(api: &Api, member: &str, question: &[u8], patience: Duration) -> Result<Vec<u8>> {
    let packed = spill::pack(api, Purpose::Talk, question).await?;
    let connection = api.connection().await?;
    let request =
        Request::new().payload(packed.body.to_vec().into()).headers(header_map(&packed.headers()));
    let sent = connection.client.send_request(api.names.questions(member), request);
    let unsure =
        |why: String| Error::unavailable(format!("{why}; it may still act on the request"));
    let lost = || unsure(format!("NATS was lost before {member} answered"));
    let answer = tokio::select! {
        biased;
        answer = timeout(patience, sent) => answer,
        () = connection.lost.requested() => return Err(lost()),
    };
    match answer {
        Err(_) => Err(unsure(format!("{member} did not answer within {patience:?}"))),
        Ok(Err(error)) if error.kind() == RequestErrorKind::NoResponders => {
            spill::discard(api, packed.object.as_deref()).await;
            Err(Error::not_found(format!(
                "{member} is not listening; run `the-loop status` on that machine"
            )))
        }
        Ok(Err(_)) => Err(lost()),
        Ok(Ok(answer)) if header(&answer, FAILED).is_some() => {
            Err(Error::unavailable(String::from_utf8_lossy(&answer.payload)).during(member))
        }
        // No failure here may pass for `NotFound`, since the member has heard.
        Ok(Ok(answer)) => open(api, &answer).await.map_err(|error| unsure(error.message)),
    }
}

pub fn answer(api: &Api, member: &str, stop: &Stop, answer: &Answer) -> Result<()> {
    let busy = &AtomicUsize::new(0);
    std::thread::scope(|scope| {
        while !stop.is_requested() {
            let connection = api.link.run(api.connection())?;
            let mut questions = api.link.subscribe(&connection, api.names.questions(member))?;
            while let Some(question) = api.link.run(async {
                tokio::select! {
                    biased;
                    () = stop.requested() => None,
                    question = questions.next() => question,
                }
            }) {
                if busy.load(Ordering::Relaxed) >= MOST_AT_ONCE {
                    let full = format!("it is answering {MOST_AT_ONCE} others; try again");
                    reply(api, &question, Err(Error::unavailable(full)));
                    continue;
                }
                busy.fetch_add(1, Ordering::Relaxed);
                let work = move || {
                    let body = api.link.run(open(api, &question));
                    reply(api, &question, body.map(|body| answer(&body)));
                    busy.fetch_sub(1, Ordering::Relaxed);
                };
                let thread = std::thread::Builder::new().name("answer".into());
                thread.spawn_scoped(scope, work).context(|| "answer another member")?;
            }
        }
        Ok(())
    })
}

fn reply(api: &Api, question: &Message, answer: Result<Vec<u8>>) {
    let Some(inbox) = question.reply.clone() else { return };
    let sent = api.link.run(async {
        let packed = match &answer {
            Ok(answer) => spill::pack(api, Purpose::Talk, answer).await,
            Err(error) => Err(error.clone()),
        };
        let (headers, body) = match packed {
            Ok(packed) => (header_map(&packed.headers()), packed.body.to_vec()),
            Err(error) => (header_map(&[(FAILED, "1")]), error.message.into_bytes()),
        };
        let connection = api.connection().await?;
        let sent = connection.client.publish_with_headers(inbox, headers, body.into()).await;
        sent.context(|| "send it")
    });
    if let Err(error) = sent {
        tracing::warn!("another member gets no answer: {error}");
    }
}

/// Only its one reader needs a spilled body.
async fn open(api: &Api, message: &Message) -> Result<Vec<u8>> {
    let object = header(message, spill::HEADER);
    let body = spill::unpack(api, object, message.payload.to_vec()).await?;
    spill::discard(api, object).await;
    Ok(body)
}

fn header<'a>(message: &'a Message, name: &str) -> Option<&'a str> {
    Some(message.headers.as_ref()?.get(name)?.as_str())
}
