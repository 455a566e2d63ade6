//! Shields the engine from the caller's floating-point state. Delphi programs unmask the exceptions for overflow,
//! division by zero and invalid operations, so that ordinary Rust arithmetic would kill the process.

/// Runs `body` with exceptions masked and rounding to nearest, then gives the caller its own state back.
#[inline(always)]
pub fn guarded<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let _guard = x86::Guard::enter();
    out_of_line(body)
}

/// Whether an inexact result is rounded to the nearest, and does not trap. Most callers have it so, Delphi's too.
#[inline(always)]
pub fn rounds_quietly() -> bool {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    return x86::rounds_quietly();
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    true
}

/// Runs a callback in the state that the program had when it called the library.
pub fn as_caller<T>(callback: impl FnOnce() -> T) -> T {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let _pause = x86::Pause::enter();
    out_of_line(callback)
}

/// Keeps the compiler from moving arithmetic outside the guard.
#[inline(never)]
fn out_of_line<T>(body: impl FnOnce() -> T) -> T {
    body()
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod x86 {
    use std::arch::asm;
    use std::cell::Cell;

    /// The six exceptions: as flags in MXCSR and the x87 status word, and as masks in the x87 control word.
    const EXCEPTIONS: u16 = 0x3F;
    const SAFE_MXCSR: u32 = 0x1F80;
    const X87_ROUNDING: u16 = 0x0C00;
    /// Both bits clear means single precision, which Direct3D leaves behind.
    const X87_PRECISION: u16 = 0x0300;
    const X87_DOUBLE: u16 = 0x0200;

    /// The caller's control words, where they had to be replaced.
    #[derive(Clone, Copy, PartialEq)]
    struct Replaced {
        mxcsr: Option<u32>,
        x87: Option<u16>,
    }

    thread_local!(static CALLERS: Cell<Replaced> = const { Cell::new(Replaced::NONE) });

    impl Replaced {
        const NONE: Self = Self { mxcsr: None, x87: None };

        #[inline(always)]
        fn by_safe_words() -> Self {
            let (mxcsr, x87) = control_words();
            let precision = if x87 & X87_PRECISION == 0 { X87_DOUBLE } else { 0 };
            let safe_x87 = (x87 | EXCEPTIONS | precision) & !X87_ROUNDING;
            let replaced = Self {
                mxcsr: (mxcsr & !u32::from(EXCEPTIONS) != SAFE_MXCSR).then_some(mxcsr),
                x87: (x87 != safe_x87).then_some(x87),
            };
            if replaced.mxcsr.is_some() {
                load_mxcsr(SAFE_MXCSR);
            }
            if replaced.x87.is_some() {
                load_x87(safe_x87);
            }
            replaced
        }

        fn put_back(self) {
            self.mxcsr.into_iter().for_each(load_mxcsr);
            self.x87.into_iter().for_each(load_x87);
        }
    }

    pub struct Guard(Replaced);

    impl Guard {
        #[inline(always)]
        pub fn enter() -> Self {
            let replaced = Replaced::by_safe_words();
            if replaced != Replaced::NONE {
                CALLERS.set(replaced);
            }
            Self(replaced)
        }
    }

    impl Drop for Guard {
        #[inline(always)]
        fn drop(&mut self) {
            if self.0 != Replaced::NONE {
                CALLERS.set(Replaced::NONE);
                self.0.put_back();
            }
        }
    }

    /// Lifts the thread's guard. The callback may leave any words behind.
    pub struct Pause {
        callers: Replaced,
        ours: (u32, u16),
    }

    impl Pause {
        pub fn enter() -> Self {
            let pause = Self { callers: CALLERS.replace(Replaced::NONE), ours: control_words() };
            pause.callers.put_back();
            pause
        }
    }

    impl Drop for Pause {
        fn drop(&mut self) {
            load_mxcsr(self.ours.0);
            load_x87(self.ours.1);
            CALLERS.set(self.callers);
        }
    }

    #[inline(always)]
    pub fn rounds_quietly() -> bool {
        const ROUNDING_AND_INEXACT_MASK: u32 = 0x7000;
        (mxcsr() ^ SAFE_MXCSR) & ROUNDING_AND_INEXACT_MASK == 0
    }

    #[inline(always)]
    fn mxcsr() -> u32 {
        let mut word = 0;
        // SAFETY: stores into the local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack)) };
        word
    }

    #[inline(always)]
    fn control_words() -> (u32, u16) {
        let mut x87 = 0;
        // SAFETY: stores into the local.
        unsafe { asm!("fnstcw [{}]", in(reg) &raw mut x87, options(nostack)) };
        (mxcsr(), x87)
    }

    fn load_mxcsr(word: u32) {
        // SAFETY: the word is the default or the caller's own.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &word, options(nostack)) };
    }

    fn load_x87(word: u16) {
        let status: u16;
        // SAFETY: the word is the caller's own, or that with exceptions masked.
        unsafe {
            asm!("fnstsw ax", out("ax") status, options(nostack));
            // A raised flag that the word unmasks would trap at the next x87 instruction.
            if status & !word & EXCEPTIONS != 0 {
                asm!("fnclex", options(nostack));
            }
            asm!("fldcw [{}]", in(reg) &word, options(nostack));
        }
    }

    #[test]
    fn only_rounding_and_the_inexact_trap_rule_out_a_bare_division() {
        let before = mxcsr();
        let verdicts = [SAFE_MXCSR, 0x1900, 0x7F80, 0x3F80, 0x0F80].map(|word| {
            load_mxcsr(word);
            let verdict = rounds_quietly();
            load_mxcsr(before);
            verdict
        });
        assert_eq!(verdicts, [true, true, false, false, false]);
    }

    #[test]
    fn a_delphi_caller_survives_and_gets_its_words_back() {
        use std::hint::black_box;

        const DELPHI: (u32, u16) = (0x1900, 0x1332);
        let before = control_words();
        load_mxcsr(DELPHI.0);
        load_x87(DELPHI.1);
        let answers = super::guarded(|| ((black_box(1.0f64) / black_box(0.0)).to_bits(), black_box(1e300) as i64));
        let after = control_words();
        load_mxcsr(before.0);
        load_x87(before.1);
        assert_eq!(answers, (f64::INFINITY.to_bits(), i64::MAX));
        // Bit 6 of the x87 word is reserved, and reads as set.
        assert_eq!((after.0, after.1 & !0x40), DELPHI);
    }
}
