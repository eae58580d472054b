fn main() -> std::process::ExitCode {
    the_loop::cluster_main()
}
