#![no_main]

apace_fuzz::fuzz!(apace_fuzzing::targets::FRAMES);
