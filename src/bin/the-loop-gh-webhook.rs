fn main() -> std::process::ExitCode {
    the_loop::webhook_main()
}
