//! The files of a prompt, before it is sent and after.

use pleat_output::{
    Blob, FetchBlob, format,
    view::{icon, on_near, redraw, styled},
};
use pleat_protocol::{
    command::Upload,
    document::{Attachment, Media},
    limits::label,
};
use sycamore::{
    prelude::*,
    web::tags::{div, img, span},
};

use super::{dialog::modal, widgets::push_button};

const FILE: &str = "M7 3h7l4 4v12a2 2 0 0 1-2 2H8a2 2 0 0 1-2-2V4ZM14 3v5h4";

/// How each kind of image begins, in Base64.
const SIGNATURES: [(&str, Media); 4] =
    [("iVBORw0KGg", Media::Png), ("/9j/", Media::Jpeg), ("R0lGOD", Media::Gif), ("UklGR", Media::Webp)];

/// In bytes, before Base64.
pub fn size_of(upload: &Upload) -> usize {
    upload.data.trim_end_matches('=').len() * 3 / 4
}

/// A file that the daemon has not seen yet. `end` follows its name.
pub fn upload(upload: &Upload, end: View) -> View {
    let image = SIGNATURES.iter().find(|(start, _)| upload.data.starts_with(start));
    let mark =
        image.map_or_else(|| icon("", FILE), |(_, media)| picture(*media, &upload.data, String::new()));
    chip(mark, &upload.name, size_of(upload), end)
}

pub fn row(chips: Vec<View>) -> View {
    (!chips.is_empty()).then(|| View::from(div().class("files").children(chips))).into()
}

pub fn attachments(attachments: &[Attachment], fetch: &FetchBlob) -> View {
    let draw = |file: &Attachment| {
        if file.media.is_image() {
            thumbnail(file, fetch.clone())
        } else {
            chip(icon("", FILE), &file.name, file.size, View::new())
        }
    };
    row(attachments.iter().map(draw).collect())
}

fn chip(mark: View, name: &str, size: usize, end: View) -> View {
    let parts = (mark, styled("file-name", label(name)), styled("file-size", format::size(size)), end);
    span().class("file").children(parts).into()
}

fn picture(media: Media, base64: &str, name: String) -> View {
    img().attr("src", format!("data:{};base64,{base64}", media.mime_type())).attr("alt", name).into()
}

/// Fetched once it nears the screen, and shown large when it is pressed.
fn thumbnail(file: &Attachment, fetch: FetchBlob) -> View {
    let (media, blob, name) = (file.media, file.blob, label(&file.name));
    let (whole, is_open, node) = (create_signal(Blob::Absent), create_signal(false), create_node_ref());
    let title = name.clone();
    let image = move || {
        let name = name.clone();
        let draw = move |whole| match whole {
            Blob::Whole(base64) => picture(media, &base64, name.clone()),
            Blob::Failed(reason) => (icon("", FILE), styled("file-failure", reason)).into(),
            Blob::Absent | Blob::Loading => icon("", FILE),
        };
        redraw(move || whole.get_clone(), draw)
    };
    let button = push_button("thumbnail", move || is_open.set(true))
        .r#ref(node)
        .attr("aria-label", title.clone())
        .attr("title", title)
        .children(image());
    on_near(node, Box::new(move || fetch(blob, whole)));
    (button, modal(is_open, "Attached image", move || div().class("enlarged").children(image()).into()))
        .into()
}
