//! Ctrl-C and a stop reach a whole process group. They are meant for the command inside, which
//! would be killed at once if the host or bubblewrap ended on them.

const MEANT_FOR_THE_COMMAND: [libc::c_int; 3] = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// Children inherit this.
pub fn ignore_signals() {
    set(libc::SIG_IGN);
}

pub fn obey_signals() {
    set(libc::SIG_DFL);
}

fn set(action: libc::sighandler_t) {
    for signal in MEANT_FOR_THE_COMMAND {
        // SAFETY: neither action is a handler.
        unsafe { libc::signal(signal, action) };
    }
}
