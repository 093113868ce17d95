//! The `loopcast` command.

fn main() -> std::process::ExitCode {
    // On a machine with no desktop, Mesa's layer for choosing a display's GPU prints errors.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    loopcast::command()
}
