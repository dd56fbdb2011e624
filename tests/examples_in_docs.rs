//! Makes the Rust examples of the documentation tests.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
mod tutorial {}

#[cfg(doctest)]
#[doc = include_str!("../docs/dialects.md")]
mod dialects {}

#[cfg(doctest)]
#[doc = include_str!("../docs/writing-a-pass.md")]
mod writing_a_pass {}

#[cfg(doctest)]
#[doc = include_str!("../docs/testing.md")]
mod testing {}

#[cfg(doctest)]
#[doc = include_str!("../docs/nests.md")]
mod nests {}

#[cfg(doctest)]
#[doc = include_str!("../docs/conversion.md")]
mod conversion {}

#[cfg(doctest)]
#[doc = include_str!("../docs/descriptions.md")]
mod descriptions {}
