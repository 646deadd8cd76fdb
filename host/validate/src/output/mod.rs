//! A report in the formats that CI systems read.

mod junit;
mod sarif;
