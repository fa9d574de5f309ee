//! Linux.

pub(crate) mod files;
pub(crate) mod machine;
pub(crate) mod process;
pub(crate) mod shared_file;
