//! git over the socket. A connection names a repository and is told whether that is granted. Then
//! it names a service.

mod fetch;
mod lfs_agent;
mod push;
mod remote_helper;
mod server;
mod service;

pub use lfs_agent::lfs_agent;
pub use remote_helper::remote_helper;
pub use server::serve;
