fn main() -> std::process::ExitCode {
    the_loop::api_main()
}
