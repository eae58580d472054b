fn main() -> std::process::ExitCode {
    the_loop::poller_main()
}
