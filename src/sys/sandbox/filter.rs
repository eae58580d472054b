//! The system calls that a sandbox refuses, as a seccomp program.

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W};

/// `AUDIT_ARCH_*`. A call by another convention has other numbers, so none is allowed.
#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;
#[cfg(target_arch = "riscv64")]
const ARCHITECTURE: u32 = 0xc000_00f3;
/// x32 shares the architecture's number, and sets this bit in a call's.
const X32: u32 = 0x4000_0000;

// Offsets in `seccomp_data`. Of an argument only the low half counts, as in the kernel.
const CALL: u32 = 0;
const CONVENTION: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
const SECOND_ARGUMENT: u32 = 24;

pub fn program() -> Vec<u8> {
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let fail =
        |errno: i32| instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | errno as u32, 0, 0);
    let skip_unless = |test, value, skipped| instruction(BPF_JMP | test | BPF_K, value, 0, skipped);
    let refuse = |test, call, errno| [load(CALL), skip_unless(test, call, 1), fail(errno)].concat();
    let refuse_with = |call: libc::c_long, argument, test, value| {
        let call = skip_unless(BPF_JEQ, call as u32, 3);
        [load(CALL), call, load(argument), skip_unless(test, value, 1), fail(libc::EPERM)].concat()
    };
    let new_user = libc::CLONE_NEWUSER as u32;
    [
        load(CONVENTION),
        instruction(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0),
        fail(libc::ENOSYS),
        refuse(BPF_JGE, X32, libc::ENOSYS),
        // These type into the terminal, which may be the operator's.
        refuse_with(libc::SYS_ioctl, SECOND_ARGUMENT, BPF_JEQ, libc::TIOCSTI as u32),
        refuse_with(libc::SYS_ioctl, SECOND_ARGUMENT, BPF_JEQ, libc::TIOCLINUX as u32),
        // No namespace separates the kernel's keyrings.
        refuse(BPF_JEQ, libc::SYS_keyctl as u32, libc::ENOSYS),
        refuse(BPF_JEQ, libc::SYS_add_key as u32, libc::ENOSYS),
        refuse(BPF_JEQ, libc::SYS_request_key as u32, libc::ENOSYS),
        // A user namespace of its own would open much of the kernel to it.
        refuse_with(libc::SYS_unshare, FIRST_ARGUMENT, BPF_JSET, new_user),
        refuse_with(libc::SYS_clone, FIRST_ARGUMENT, BPF_JSET, new_user),
        // Its flags can't be examined, and callers fall back to `clone`.
        refuse(BPF_JEQ, libc::SYS_clone3 as u32, libc::ENOSYS),
        instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0),
    ]
    .concat()
}

/// A `sock_filter`: how many instructions to skip if its test holds, and if not.
fn instruction(code: u32, value: u32, if_so: u8, if_not: u8) -> Vec<u8> {
    [&(code as u16).to_ne_bytes()[..], &[if_so, if_not], &value.to_ne_bytes()].concat()
}
