//! What the agent says that it has used, as entries in which no token is counted twice.

use std::collections::HashMap;

use agent_client_protocol_schema::v1::{self as acp, Cost, PromptResponse};
use serde_json::Value;

use super::dialect::Dialect;
use super::opencode::Ledger;
use super::transcript::Usage;
use crate::model::usage::Tokens;
use crate::model::{Error, Result, nonce, text};

pub struct Meter {
    /// If there is one, the protocol's figures are left aside.
    ledger: Option<Ledger>,
    pub model: Option<String>,
    dialect: Dialect,
    /// Of the turn that is under way, or was last.
    turn: Usage,
    /// Of an agent that gives running totals, the last.
    total_tokens: Tokens,
    entered: HashMap<String, Usage>,
}

impl Meter {
    pub fn new(dialect: Dialect, last: Usage, entered: HashMap<String, Usage>) -> Self {
        let total_tokens = Tokens::default();
        Self { ledger: None, model: None, dialect, turn: last, total_tokens, entered }
    }

    /// A conversation keeps its first source, since a second would tell of the same tokens again.
    /// The error says why the ledger is not being read.
    pub fn offer(&mut self, mut ledger: Ledger) -> Result<()> {
        // Only the protocol's figures are for a whole turn.
        if self.entered.values().any(|usage| usage.id == usage.turn) {
            return Err(Error::failed("this conversation began without its database"));
        }
        let opened = ledger.open();
        self.ledger = (opened.is_ok() || !self.entered.is_empty()).then_some(ledger);
        opened
    }

    pub fn begin_turn(&mut self) {
        let (id, model, total_cost) = (nonce(), self.model.clone(), self.turn.total_cost);
        self.turn = Usage { turn: id.clone(), id, model, total_cost, ..Usage::default() };
    }

    /// A total that has fallen has begun anew.
    pub fn hear_cost(&mut self, total: &Cost) {
        if total.currency == "USD" && total.amount > 0.0 {
            let before = self.turn.total_cost.replace(total.amount);
            let more = total.amount - before.filter(|it| *it <= total.amount).unwrap_or(0.0);
            if more > 0.0 {
                *self.turn.cost.get_or_insert(0.0) += more;
            }
        }
    }

    pub fn hear_answer(&mut self, answer: &PromptResponse) {
        let Some(tokens) = answer.usage.as_ref().map(split) else { return };
        let before = std::mem::replace(&mut self.total_tokens, tokens);
        self.turn.tokens = match self.dialect.totals_its_tokens() {
            true => tokens.with(before, u64::saturating_sub),
            false => tokens,
        };
        // Gemini CLI names its model nowhere else.
        let quota = answer.meta.as_ref().and_then(|meta| meta.get("quota"));
        if let Some([only]) = quota.and_then(|it| it["model_usage"].as_array()).map(Vec::as_slice)
            && let Value::String(model) = &only["model"]
        {
            self.turn.model = Some(text::one_line(model, 200));
        }
    }

    /// What has changed since the last call.
    pub fn news(&mut self) -> Result<Vec<Usage>> {
        let mut latest = match &mut self.ledger {
            Some(ledger) => ledger.latest()?,
            None => vec![self.turn.clone()],
        };
        latest.retain(|usage| {
            (usage.tokens != Tokens::default() || usage.cost.is_some())
                && !usage.id.is_empty()
                && self.entered.insert(usage.id.clone(), usage.clone()).as_ref() != Some(usage)
        });
        Ok(latest)
    }
}

/// Some count the cache as part of the input, or thought as part of the output. The total tells.
fn split(usage: &acp::Usage) -> Tokens {
    let [cache_read, cache_write, thought] =
        [usage.cached_read_tokens, usage.cached_write_tokens, usage.thought_tokens]
            .map(Option::unwrap_or_default);
    let (input, output) = (usage.input_tokens, usage.output_tokens);
    let cached = cache_read.saturating_add(cache_write);
    let beyond = usage.total_tokens.saturating_sub(input.saturating_add(output));
    let is_all_apart = beyond == cached.saturating_add(thought);
    let (is_cache_apart, is_thought_apart) =
        (is_all_apart || beyond == cached || cached > input, is_all_apart || beyond == thought);
    Tokens {
        input: if is_cache_apart { input } else { input - cached },
        output: if is_thought_apart { output.saturating_add(thought) } else { output },
        cache_read,
        cache_write,
    }
}

#[cfg(test)]
mod tests {
    use agent_client_protocol_schema::v1::StopReason;

    use super::*;

    #[test]
    fn no_token_is_counted_twice_whatever_the_input_and_the_output_include() {
        for (input, output) in [(100, 10), (140, 10), (100, 13), (140, 13)] {
            let usage =
                acp::Usage::new(153, input, output).cached_read_tokens(40).thought_tokens(3);
            assert_eq!(
                split(&usage),
                Tokens { input: 100, output: 13, cache_read: 40, cache_write: 0 }
            );
        }
    }

    #[test]
    fn a_conversation_stays_with_its_first_source() {
        let folder = tempfile::tempdir().unwrap();
        let (path, aside) = (folder.path().join("ledger"), folder.path().join("aside"));
        let change = |path: &std::path::Path, sql: &str| {
            rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap()
        };
        let schema = "CREATE TABLE session (id, parent_id); INSERT INTO session VALUES ('s', NULL);
            CREATE TABLE message (id, session_id, time_updated, data)";
        change(&aside, schema);
        let answer = r#"INSERT INTO message VALUES (hex(randomblob(8)), 's', 1,
            '{"parentID": "p", "providerID": "a", "modelID": "b", "tokens": {"input": 100}}')"#;
        for opens in [[true, false, true], [false, true, true]] {
            change(&aside, "DELETE FROM message");
            let mut history = HashMap::new();
            for opens in opens {
                change(&aside, answer);
                if opens {
                    std::fs::copy(&aside, &path).unwrap();
                }
                let mut meter = Meter::new(Dialect::OpenCode, Usage::default(), history);
                let offered = meter.offer(Ledger::new(path.clone(), "s"));
                assert!(opens || offered.is_err());
                meter.begin_turn();
                let usage = acp::Usage::new(100, 100, 0);
                meter.hear_answer(&PromptResponse::new(StopReason::EndTurn).usage(usage));
                meter.news().unwrap();
                history = meter.entered;
                if opens {
                    std::fs::remove_file(&path).unwrap();
                }
            }
            assert_eq!(history.values().map(|it| it.tokens.input).sum::<u64>(), 300, "{opens:?}");
        }
    }

    #[test]
    fn running_totals_become_the_share_of_each_turn() {
        let mut meter = Meter::new(Dialect::Copilot, Usage::default(), HashMap::new());
        let shares = [(100, 1.0), (300, 1.5), (300, 0.25)].map(|(input, cost)| {
            meter.begin_turn();
            meter.hear_cost(&Cost::new(cost, "USD"));
            meter.hear_cost(&Cost::new(9.0, "EUR"));
            let usage = acp::Usage::new(input, input, 0);
            meter.hear_answer(&PromptResponse::new(StopReason::EndTurn).usage(usage));
            let news = meter.news().unwrap();
            assert!(meter.news().unwrap().is_empty());
            (news[0].tokens.input, news[0].cost)
        });
        assert_eq!(shares, [(100, Some(1.0)), (200, Some(0.5)), (0, Some(0.25))]);
    }
}
