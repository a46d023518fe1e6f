//! The demo agent's shorter scenes, each showing one part of the app.

use std::{io::Cursor, time::Duration};

use data_encoding::BASE64;
use image::{ImageFormat, Rgb, RgbImage};
use pleat_protocol::document::{
    AskKind, Format, Level, Notice, Question, QuestionOption, ToolClass, ToolStatus,
};

use super::{
    program::{Stage, Stopped, bare_ask, emit},
    script::{call, command, notice},
};
use crate::{
    agents::{
        COMPACTED,
        event::{Asked, CallResult, Event, Text, Voice, allow, deny},
    },
    attachments::returned_image,
    clock,
};

const MARKDOWN: &str = r#"## Markdown, as it streams

Text can be **bold**, *emphatic*, ~~withdrawn~~ or `code`. A fence is coloured once it closes:

```rust
/// The price of everything in the cart, in cents.
fn total(items: &[Item]) -> u64 {
    items.iter().map(|item| item.price * item.count).sum()
}

assert_eq!(total(&[]), 0, "an empty cart costs nothing");
```

| Step | Before | After |
|---|--:|--:|
| Parse | 412 ms | 38 ms |
| Decode | 148 ms | 141 ms |
| 日本語 | 61 ms | 60 ms |

- [x] Tables grow by the line
- [ ] Lists nest
  1. like
  2. this

> Select some of this while I write, and it stays selected."#;

const PLAN: &str = "1. Add a `discount` field to the cart.
2. Apply it in `total`, **before** tax.
3. Cover both with tests.";

const MAX_HISTORY: usize = 100_000;
const MAX_REPEATS: usize = 100;

pub fn markdown(stage: &mut Stage, times: &str) -> Result<(), Stopped> {
    (0..times.trim().parse().unwrap_or(1).clamp(1, MAX_REPEATS)).try_for_each(|_| stage.say(MARKDOWN))
}

pub fn output(stage: &mut Stage, _: &str) -> Result<(), Stopped> {
    let error =
        "\x1b[1;31merror\x1b[0m\x1b[1m: mismatched types\x1b[0m\n  \x1b[34m-->\x1b[0m src/cart.rs:4:5";
    stage.pretend(command("cargo build"), ToolStatus::Failed, error)?;
    let log =
        (1..=2_000).map(|n| format!("\x1b[2m{n:05}\x1b[0m \x1b[32mINFO\x1b[0m served order {}\n", n * 7));
    stage.pretend(command("cat shop.log"), ToolStatus::Done, &log.collect::<String>())?;
    let tool = stage.begin(None, call("Read", ToolClass::Read, "docs/sales.png", None));
    let images = returned_image(BASE64.encode(&bar_chart(SALES, GREEN))).into_iter().collect();
    stage.finish(tool, CallResult { images, ..CallResult::new(ToolStatus::Done, None) })?;
    stage.say("An error arrives open. The log is long, so it shows its start and its size, and opens whole.")
}

pub const SALES: [u32; 8] = [40, 65, 55, 90, 80, 120, 110, 150];

/// A PNG.
pub fn bar_chart(heights: [u32; 8], colour: [u8; 3]) -> Vec<u8> {
    let chart = RgbImage::from_fn(400, 180, |x, y| {
        let is_bar = (10..40).contains(&(x % 50)) && y < 170 && 170 - y < heights[x as usize / 50];
        Rgb(if is_bar { colour } else { [20, 25, 28] })
    });
    let mut png = Cursor::new(Vec::new());
    chart.write_to(&mut png, ImageFormat::Png).ok();
    png.into_inner()
}

pub const GREEN: [u8; 3] = [95, 211, 154];

pub fn questions(stage: &mut Stage, _: &str) -> Result<(), Stopped> {
    let question = |header: &str, text: &str, multiple, options: [(&str, &str); 2]| Question {
        header: header.into(),
        text: text.into(),
        multiple,
        options: options
            .map(|(label, says)| QuestionOption { label: label.into(), description: says.into() })
            .into(),
    };
    let questions = vec![
        question(
            "Kind",
            "What kind of discount?",
            false,
            [("Percent", "Such as 10% off"), ("Fixed", "Such as 5 off")],
        ),
        question("Where", "Where may it be used?", true, [("Web", "The online shop"), ("Till", "In person")]),
    ];
    stage.say("I'll plan a make-believe feature: discounts. First, two questions.")?;
    let choices = vec![allow("Answer"), deny("Skip")];
    stage.ask(Asked { questions, choices, ..bare_ask(AskKind::Question, "asks") })?;
    let (detail, choices) =
        (Some(Text::new(Format::Markdown, PLAN)), vec![allow("Approve"), deny("Keep planning")]);
    let answer = stage.ask(Asked { detail, choices, ..bare_ask(AskKind::Plan, "has a plan") })?;
    let is_approved = answer.choice == allow("").id;
    stage.say(if is_approved {
        "Approved. A real agent would start now."
    } else {
        "A real agent would think again."
    })
}

pub fn background(stage: &mut Stage, _: &str) -> Result<(), Stopped> {
    stage.leave_running(command("npm run dev"));
    stage.say("A make-believe server is running in the background. It outlives this turn, until you stop it.")
}

pub fn notices(stage: &mut Stage, _: &str) -> Result<(), Stopped> {
    stage.say("None of these is real.")?;
    let own = |resets_at| Notice { level: Level::Warning, from_agent: false, resets_at };
    for attempt in 1..=3 {
        let text = format!("The model's provider is overloaded. Retry {attempt} comes after 1 s.");
        emit(&Event::Notice { topic: Some("retry".into()), notice: own(None), text });
        stage.pause(Duration::from_secs(1))?;
    }
    let text = "The account is close to its usage limit.".into();
    emit(&Event::Notice { topic: None, notice: own(Some(clock::now() + 2 * 3_600_000)), text });
    notice(Level::Info, COMPACTED);
    let text = "I can't help with that request.".into();
    emit(&Event::Notice { topic: None, notice: Notice { from_agent: true, ..own(None) }, text });
    Ok(())
}

pub fn history(stage: &mut Stage, entries: &str) -> Result<(), Stopped> {
    for n in 1..=entries.trim().parse().unwrap_or(1_000).min(MAX_HISTORY) {
        if n % 2 == 0 {
            let text =
                format!("Step **{n}** is done. `check {}` found nothing wrong, so I am moving on.", n - 1);
            emit(&Event::Block { block: stage.new_key(), parent: None, voice: Voice::Reply, text });
        } else {
            let tool = stage.begin(None, command(&format!("check {n}")));
            let output: String =
                (1..=20).map(|line| format!("case {} passed\n", n * 31 + line * 7)).collect();
            let result = CallResult::new(ToolStatus::Done, Some(Text::new(Format::Plain, output)));
            emit(&Event::ToolEnded { tool, result });
        }
        stage.pause(Duration::ZERO)?;
    }
    Ok(())
}
