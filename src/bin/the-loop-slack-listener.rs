fn main() -> std::process::ExitCode {
    the_loop::slack_main()
}
