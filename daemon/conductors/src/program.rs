//! Runs a conductor as a process of its own, which speaks the public protocol as lines of JSON.

use std::io::{self, BufRead, Write};

use crate::{seat::Seat, wire::FromConductor};

/// Until its input ends.
pub fn run(mut seat: Seat, input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    let mut say = |messages: &[FromConductor]| {
        for message in messages {
            output.write_all(&[serde_json::to_vec(message)?, vec![b'\n']].concat())?;
        }
        output.flush()
    };
    say(&[seat.hello()])?;
    for line in input.lines() {
        if let Ok(message) = serde_json::from_str(&line?) {
            say(&seat.handle(message))?;
        }
    }
    Ok(())
}
