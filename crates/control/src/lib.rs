//! How a long call and its user reach each other: the user can [`Interrupt`] the call, and the call
//! can leave [`Notices`] for the user, or print text that is safe for a [`terminal`].

#![forbid(unsafe_code)]

mod interrupt;
mod notices;
pub mod terminal;

pub use self::interrupt::Interrupt;
pub use self::notices::Notices;
