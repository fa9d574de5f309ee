//! What a folder of another program's holds. Nothing here writes to it.

pub mod autoprimenet;
mod checkpoint;
pub mod config_txt;
pub mod cudalucas;
pub(crate) mod ini;
pub mod prpll;
mod saved;
pub(crate) mod settings;

pub use checkpoint::{LlState, ReadError, may_be_file};
pub use ini::credit_only;
pub use saved::{SavedFile, saved_files};
pub use settings::{DeviceNumber, PeerSettings};
