//! `apace verify`, `apace repair` and `apace backup`, run as a user runs them.

mod backup;
mod damage;
mod live;
mod orders;
mod repair;
mod shop;
