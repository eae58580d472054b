//! What a confined agent may fetch and push. It has no credential, so all of that is done for it.

mod grant;
mod push;
mod scratch;

pub use grant::Grant;
pub use push::{Pushed, Update};
pub use scratch::Scratch;
