//! A call from the program, as the assembly in `entry.rs` has saved it on the stack.

const REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };
const RESULT: usize = if cfg!(target_arch = "x86_64") { REGISTERS } else { 0 };

/// The registers of arguments, one more word, the return address, and then the further arguments.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Frame(*mut u64);

impl Frame {
    /// The function must have so many arguments. One of a narrower type has only its low bits set.
    pub unsafe fn argument(self, at: usize) -> u64 {
        unsafe { *self.0.add(if at < REGISTERS { at } else { at + 2 }) }
    }

    /// The first arguments.
    pub unsafe fn arguments<const N: usize>(self) -> [u64; N] {
        std::array::from_fn(|at| unsafe { self.argument(at) })
    }

    pub unsafe fn set_argument(self, at: usize, value: u64) {
        unsafe { *self.0.add(if at < REGISTERS { at } else { at + 2 }) = value }
    }

    pub fn caller(self) -> usize {
        unsafe { *self.0.add(REGISTERS + 1) as usize }
    }

    pub fn answer(self, result: u64) -> Next {
        unsafe { *self.0.add(RESULT) = result };
        Next::Return
    }
}

/// How a call goes on after its hook.
pub enum Next {
    /// To the runtime's function of the same name.
    Forward,
    Return,
}
