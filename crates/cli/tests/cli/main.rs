//! The real binaries, as users and scripts meet them. These tests need no GPU.

mod answers;
mod bad_input;
mod bandwidth;
mod commands;
mod engines;
mod examples;
mod factoring;
mod faults;
mod formats;
mod libraries;
mod manners;
mod one_backlog;
mod opencl;
mod outcomes;
mod peer_folders;
mod peer_settings;
mod prp;
mod prp_proofs;
mod prp_switching;
mod results;
mod run;
mod saves;
mod selftest;
mod supervision;
#[path = "../support/mod.rs"]
mod support;
mod surroundings;
mod topology;
mod tuning;
mod work_files;
mod work_sharing;
