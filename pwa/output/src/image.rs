//! A picture that a tool returned, fetched once it nears the screen.

use pleat_protocol::document::Attachment;
use sycamore::{
    prelude::*,
    web::{
        events::{click, error},
        tags::{button, div, img},
    },
};
use web_sys::{HtmlElement, wasm_bindgen::JsCast};

use crate::{
    Blob, FetchBlob, format, reveal,
    view::{on_near, redraw, styled},
};

/// In pixels, for a picture that does not say.
const USUAL_SIZE: (u32, u32) = (400, 300);

pub fn view(image: Attachment, fetch: FetchBlob) -> View {
    let (blob, media, name) = (image.blob, image.media, reveal(&image.name));
    let state = create_signal(Blob::Absent);
    let load = move || fetch(blob, state);
    let (width, height) = image.pixels.filter(|(width, height)| *width.min(height) > 0).unwrap_or(USUAL_SIZE);
    let retry = load.clone();
    let draw = move |held: Blob| -> View {
        match held {
            // The type is one of the protocol's own, none of which can hold a script.
            Blob::Whole(base64) => img()
                .attr("alt", format!("Image from the tool: {name}"))
                .attr("src", format!("data:{};base64,{base64}", media.mime_type()))
                .on(error, move |_| state.set(Blob::Failed("This image cannot be shown.".into())))
                .into(),
            Blob::Failed(reason) => {
                let retry = retry.clone();
                let again = button().class("text-button").on(click, move |_| retry()).children("Try again");
                (styled("bad", reason), again).into()
            }
            Blob::Absent | Blob::Loading => styled("note", format::size(image.size)),
        }
    };
    let node = create_node_ref();
    let view = div().class("picture").r#ref(node).children(redraw(move || state.get_clone(), draw)).into();
    // Its room is kept from the start, so that nothing moves when it arrives.
    let frame: HtmlElement = node.get().unchecked_into();
    for (name, value) in [("--width", width), ("--height", height)] {
        _ = frame.style().set_property(name, &value.to_string());
    }
    on_near(node, Box::new(load));
    view
}
