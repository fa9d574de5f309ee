//! The `minim` command.

fn main() -> std::process::ExitCode {
    minim::main()
}
