"""Checks of the Rust code's layout. `python -m tests.layout` prints sizes and cycles."""
