//! One entry of the table from which the routes, the contract, the MCP tools and the fleet's
//! proxying all derive. Its types are erased here, so nothing else is compiled once per route.

use std::sync::OnceLock;

use axum::http::Method;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::page::{Answer, Page};
use crate::core::engine::Engine;
use crate::model::{Caller, Context, Error, Result};

pub type Input = Map<String, Value>;
type Describe = fn(&mut SchemaGenerator) -> Schema;
type Check = fn(&Engine, &Input) -> Result<()>;
type Run = Box<dyn Fn(&Engine, Input) -> Result<Answer> + Send + Sync>;

pub trait Request: DeserializeOwned + JsonSchema + 'static {}
impl<T: DeserializeOwned + JsonSchema + 'static> Request for T {}

pub trait Reply: Serialize + JsonSchema + 'static {}
impl<T: Serialize + JsonSchema + 'static> Reply for T {}

/// Who answers on a manager when the call names no `instance`.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// The manager, and the call cannot name another.
    OnlyHere,
    /// The manager.
    Here,
    /// Every live instance; the rows are merged.
    Everywhere,
    /// Whoever manages the item in `workItem`, or else in `ref`.
    ItemHolder,
    /// Whoever has the standing session in `name`.
    StandingHolder,
}

/// Which member of a cluster answers when the call names no `instance`.
#[derive(Clone, Copy, PartialEq)]
pub enum Across {
    /// This one, and no other member may ask for it.
    Not,
    /// This one.
    Named,
    /// Every live one; the rows are merged.
    Merged,
    /// The owner of the item in `workItem`, or else in `ref`; for a pull request, its work item's.
    Owner,
    /// The same, but a pull request stands for itself.
    Lane,
    /// As `Owner`, but it must be called there.
    AtOwner,
    /// The owner of the loop's item, in the item's own checkout.
    Loop,
    /// The owner of the item that has the permission request in `id`.
    Asker,
}

impl Across {
    pub fn is_offered(self) -> bool {
        !matches!(self, Self::Not | Self::AtOwner)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Object,
    /// An object with `exitCode` and `messages` added.
    Report,
    /// Rows, paged by `limit` and `offset`.
    List,
    /// The newest records, oldest first. The operation does its own paging.
    Log,
}

pub struct Operation {
    pub method: Method,
    /// Below `/api/v1`.
    pub path: &'static str,
    /// The OpenAPI operation id, and the name of the MCP tool.
    pub name: &'static str,
    pub summary: &'static str,
    pub reach: Reach,
    pub across: Across,
    pub shape: Shape,
    pub is_tool: bool,
    /// Whether a caller in an agent's pane is refused.
    pub is_for_people: bool,
    /// Whether a manager adds `instance` to its answer.
    pub is_stamped: bool,
    pub changes_state: bool,
    /// What a manager makes sure of first, whoever is to answer, and a member before it asks another.
    pub managers_check: Check,
    pub output: Describe,
    input: Describe,
    input_schema: OnceLock<Input>,
    run: Run,
}

/// A method, a path and a name that still lack their function.
pub struct Route {
    method: Method,
    path: &'static str,
    name: &'static str,
    summary: &'static str,
}

pub fn get(path: &'static str, name: &'static str, summary: &'static str) -> Route {
    Route { method: Method::GET, path, name, summary }
}

pub fn post(path: &'static str, name: &'static str, summary: &'static str) -> Route {
    Route { method: Method::POST, path, name, summary }
}

/// The input of an operation that takes none.
#[derive(serde::Deserialize, JsonSchema)]
pub struct Nothing {}

impl Route {
    pub fn answers<I: Request, O: Reply>(self, run: fn(&Engine, I) -> Result<O>) -> Operation {
        let run =
            move |engine: &Engine, input| encode(&run(engine, decode(input)?)?).map(Answer::of);
        self.erase::<I, O>(Shape::Object, Box::new(run))
    }

    /// For an operation whose answer depends on who calls.
    pub fn acts<I: Request, O: Reply>(
        self,
        run: fn(&Engine, &Caller, I) -> Result<O>,
    ) -> Operation {
        let run = move |engine: &Engine, input| {
            encode(&run(engine, &caller(&input), decode(input)?)?).map(Answer::of)
        };
        self.erase::<I, O>(Shape::Object, Box::new(run))
    }

    /// Like [`Self::acts`], for an answer that the Python release's CLI prints: `say` gives its
    /// `messages`.
    pub fn acts_and_reports<I: Request, O: Reply>(
        self,
        run: fn(&Engine, &Caller, I) -> Result<O>,
        say: fn(&O) -> String,
    ) -> Operation {
        let run = move |engine: &Engine, input| {
            let answer = run(engine, &caller(&input), decode(input)?)?;
            Ok(Answer::of(with_messages(encode(&answer)?, &say(&answer))))
        };
        self.erase::<I, O>(Shape::Report, Box::new(run))
    }

    pub fn lists<I: Request, O: Reply>(self, run: fn(&Engine, I) -> Result<Vec<O>>) -> Operation {
        self.paging(move |engine, input, page| {
            let rows = run(engine, input)?;
            let total = rows.len();
            Ok((page.select(rows), total))
        })
    }

    /// For rows that are costly to make: `run` makes only the page's, and counts all.
    pub fn paging<I: Request, O: Reply>(
        self,
        run: impl Fn(&Engine, I, Page) -> Result<(Vec<O>, usize)> + Send + Sync + 'static,
    ) -> Operation {
        let run = move |engine: &Engine, input| {
            let page = Page::of(&input, 0);
            let (rows, total) = run(engine, decode(input)?, page)?;
            Ok(page.answer(encode(&rows)?, total))
        };
        self.erase::<I, O>(Shape::List, Box::new(run)).reach(Reach::Everywhere)
    }

    /// For the latest records of a log. `run` applies `limit` and `offset` itself, from the end.
    pub fn tails<I: Request, O: Reply>(self, run: fn(&Engine, I) -> Result<Vec<O>>) -> Operation {
        let run =
            move |engine: &Engine, input| encode(&run(engine, decode(input)?)?).map(Answer::of);
        self.erase::<I, O>(Shape::Log, Box::new(run)).reach(Reach::Everywhere)
    }

    fn erase<I: Request, O: Reply>(self, shape: Shape, run: Run) -> Operation {
        Operation {
            changes_state: self.method == Method::POST,
            method: self.method,
            path: self.path,
            name: self.name,
            summary: self.summary,
            reach: Reach::Here,
            across: Across::Not,
            shape,
            is_tool: false,
            is_for_people: false,
            is_stamped: true,
            managers_check: |_, _| Ok(()),
            output: SchemaGenerator::subschema_for::<O>,
            input: I::json_schema,
            input_schema: OnceLock::new(),
            run,
        }
    }
}

impl Operation {
    pub fn reach(self, reach: Reach) -> Self {
        let is_owners = reach == Reach::ItemHolder && self.across == Across::Not;
        Self { reach, across: if is_owners { Across::Owner } else { self.across }, ..self }
    }

    pub fn across(self, across: Across) -> Self {
        Self { across, ..self }
    }

    /// Offers it over MCP too.
    pub fn tool(self) -> Self {
        Self { is_tool: true, ..self }
    }

    pub fn for_people(self) -> Self {
        Self { is_for_people: true, ..self }
    }

    pub fn on_managers(self, managers_check: Check) -> Self {
        Self { managers_check, ..self }
    }

    /// For an answer that has an `instance` of its own.
    pub fn unstamped(self) -> Self {
        Self { is_stamped: false, ..self }
    }

    /// For a POST that only reads.
    pub fn read_only(self) -> Self {
        Self { changes_state: false, ..self }
    }

    pub fn run(&self, engine: &Engine, input: Input) -> Result<Answer> {
        (self.run)(engine, input)
    }

    /// A self-contained object schema: the operation's own fields, and those that it gets for free.
    pub fn input_schema(&self) -> &Input {
        self.input_schema.get_or_init(|| {
            let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
            let mut schema = (self.input)(&mut settings.into_generator()).ensure_object().clone();
            schema.shift_remove("description");
            let fields = schema.entry("properties").or_insert(json!({}));
            if self.shape == Shape::List {
                fields["limit"] = json!({"description": "The most rows to return; 0 means all.", "type": "integer", "minimum": 0});
                fields["offset"] = json!({"description": "How many rows to skip.", "type": "integer", "minimum": 0});
            }
            if self.reach != Reach::OnlyHere {
                fields["instance"] = json!({"description": "The instance of the fleet, or the member of the cluster, that is to answer.", "type": ["string", "null"]});
            }
            schema
        })
    }

    /// Each field's name and schema.
    pub fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.input_schema()["properties"].as_object().into_iter().flatten()
    }

    pub fn takes(&self, field: &str) -> bool {
        self.input_schema()["properties"].get(field).is_some()
    }

    pub fn requires(&self, field: &str) -> bool {
        let required = self.input_schema().get("required").and_then(Value::as_array);
        required.is_some_and(|names| names.iter().any(|name| name == field))
    }
}

/// Whoever has passed the guard is the operator, by the name that the request gives.
fn caller(input: &Input) -> Caller {
    let named = input.get("actor").and_then(Value::as_str).filter(|name| !name.trim().is_empty());
    Caller::Operator(named.unwrap_or("operator").to_owned())
}

fn decode<I: DeserializeOwned>(input: Input) -> Result<I> {
    serde_json::from_value(Value::Object(input)).map_err(|error| Error::invalid(error.to_string()))
}

fn encode(answer: &impl Serialize) -> Result<Value> {
    serde_json::to_value(answer).context(|| "encode the answer")
}

fn with_messages(mut answer: Value, text: &str) -> Value {
    answer["exitCode"] = 0.into();
    answer["messages"] = text.lines().map(|line| json!({"stream": "out", "text": line})).collect();
    answer
}
