//! The `ll-test` command, which is `minim ll`.

fn main() -> std::process::ExitCode {
    minim::ll_test_main()
}
