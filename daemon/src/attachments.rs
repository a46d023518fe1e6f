//! Checks and converts the files that come with a prompt.
//!
//! A file that a model's provider rejects would be sent again with every later request, and so would end the
//! conversation. So each is judged by its content, and an image is decoded in full, before it enters the history.

use std::io::Cursor;

use data_encoding::BASE64;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};
use pleat_protocol::{
    command::{Failure, FailureCode, Upload},
    document::Media,
    limits::{MAX_UPLOADS, MAX_UPLOADS_LEN, label},
};
use tokio::sync::Semaphore;

use crate::agents::event::File;

/// Models see no more than this, and providers refuse larger images in a conversation that has many.
const MAX_SIDE: u32 = 2000;

/// Providers take 5 MB of Base64.
const MAX_IMAGE_LEN: usize = 3_700_000;

/// 100 megapixels, at four bytes each.
const MAX_DECODED_LEN: u64 = 400 << 20;

/// About 60,000 tokens. A longer file is better read by the agent, a part at a time.
const MAX_TEXT_LEN: usize = 256 << 10;

/// The most that every model takes.
const MAX_PDF_PAGES: usize = 100;

pub async fn prepare(uploads: Vec<Upload>) -> Result<Vec<File>, Failure> {
    static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);
    if uploads.is_empty() {
        return Ok(Vec::new());
    }
    check_amount(&uploads)?;
    let _turn = ONE_AT_A_TIME.acquire().await;
    let prepared = tokio::task::spawn_blocking(|| uploads.into_iter().map(prepare_one).collect()).await;
    prepared.unwrap_or_else(|_| {
        Err(FailureCode::Invalid.because("An image is damaged. Remove it and send again."))
    })
}

/// Before any is decoded.
fn check_amount(uploads: &[Upload]) -> Result<(), Failure> {
    let len: usize = uploads.iter().map(|upload| upload.data.trim_end_matches('=').len() * 3 / 4).sum();
    if uploads.len() > MAX_UPLOADS || len > MAX_UPLOADS_LEN {
        let limit = MAX_UPLOADS_LEN >> 20;
        let why = format!("A prompt takes up to {MAX_UPLOADS} files, of {limit} MiB in all. Remove some.");
        return Err(FailureCode::TooMuch.because(why));
    }
    Ok(())
}

fn prepare_one(Upload { name, data }: Upload) -> Result<File, Failure> {
    let name = label(&name);
    let refuse = |why: &str| FailureCode::Invalid.because(format!("{name} cannot be attached: {why}"));
    let bytes =
        BASE64.decode(data.as_bytes()).map_err(|_| refuse("it did not arrive whole. Attach it again."))?;
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();

    let (media, pixels, bytes) = if bytes.is_empty() {
        return Err(refuse("it is empty."));
    } else if bytes.starts_with(b"%PDF-") {
        check_pdf(&bytes).map_err(refuse)?;
        (Media::Pdf, None, bytes)
    } else if text.is_none() && image::guess_format(&bytes).is_ok_and(|format| format.reading_enabled()) {
        convert_image(bytes).map_err(|_| {
            refuse("the image is damaged, or over 100 megapixels. Save it again as PNG or JPEG.")
        })?
    } else if extension == "pdf"
        || ImageFormat::from_extension(&extension).is_some_and(|format| format.reading_enabled())
    {
        return Err(refuse("it does not hold what its name says. Check that it opens, and save it again."));
    } else if let Some(text) = text.filter(|text| text.len() <= MAX_TEXT_LEN) {
        (Media::Text, None, text.trim_start_matches('\u{feff}').into())
    } else if text.is_some() {
        let limit = MAX_TEXT_LEN >> 10;
        return Err(refuse(&format!(
            "text may be up to {limit} KiB. Put it in the project, and name it with @."
        )));
    } else {
        return Err(refuse(
            "only PNG, JPEG, GIF, WebP, BMP, PDF and UTF-8 text can be. Convert it, or put it in the project.",
        ));
    };
    Ok(File { name, media, size: bytes.len(), pixels, data: BASE64.encode(&bytes) })
}

/// This reads markers and not the whole structure, so pages that are listed in compressed form go uncounted.
fn check_pdf(bytes: &[u8]) -> Result<(), &'static str> {
    let count = |part: &[u8], name: &[u8]| {
        memchr::memmem::find_iter(part, name)
            .filter(|at| !part.get(at + name.len()).is_some_and(u8::is_ascii_alphanumeric))
            .count()
    };
    let end = &bytes[bytes.len().saturating_sub(2048)..];
    if count(end, b"startxref") == 0 || count(end, b"%%EOF") == 0 {
        Err("the PDF is damaged or cut short. Download or save it again.")
    } else if count(bytes, b"/Encrypt") > 0 {
        Err("the PDF is encrypted. Save a copy without a password.")
    } else if count(bytes, b"/Type /Page") + count(bytes, b"/Type/Page") > MAX_PDF_PAGES {
        Err("a PDF may have up to 100 pages. Put it in the project, and say which pages to read.")
    } else {
        Ok(())
    }
}

type Converted = (Media, Option<(u32, u32)>, Vec<u8>);

fn convert_image(bytes: Vec<u8>) -> ImageResult<Converted> {
    let mut reader = ImageReader::new(Cursor::new(&bytes)).with_guessed_format()?;
    let (format, mut limits) = (reader.format(), Limits::default());
    limits.max_alloc = Some(MAX_DECODED_LEN);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;

    let fits = image.width().max(image.height()) <= MAX_SIDE;
    let is_upright = orientation == image::metadata::Orientation::NoTransforms;
    if let Some(media) =
        format.and_then(media_of).filter(|_| fits && is_upright && bytes.len() <= MAX_IMAGE_LEN)
    {
        return Ok((media, Some((image.width(), image.height())), bytes));
    }
    if !fits {
        image = image.thumbnail(MAX_SIDE, MAX_SIDE);
    }
    image.apply_orientation(orientation);
    let pixels = Some((image.width(), image.height()));
    let encode = |image: DynamicImage, format| {
        let mut encoded = Cursor::new(Vec::new());
        image.write_to(&mut encoded, format).map(|()| encoded.into_inner())
    };
    // A screenshot stays sharp as PNG. A photo would be too large as one.
    if format != Some(ImageFormat::Jpeg) {
        let png = encode(image.to_rgba8().into(), ImageFormat::Png)?;
        if png.len() <= MAX_IMAGE_LEN {
            return Ok((Media::Png, pixels, png));
        }
    }
    Ok((Media::Jpeg, pixels, encode(image.to_rgb8().into(), ImageFormat::Jpeg)?))
}

fn media_of(format: ImageFormat) -> Option<Media> {
    match format {
        ImageFormat::Png => Some(Media::Png),
        ImageFormat::Jpeg => Some(Media::Jpeg),
        ImageFormat::Gif => Some(Media::Gif),
        ImageFormat::WebP => Some(Media::Webp),
        _ => None,
    }
}

/// An image that a tool returned. Only its header is read, and one that a browser could not show is absent.
pub fn returned_image(data: String) -> Option<File> {
    let bytes = BASE64.decode(data.as_bytes()).ok()?;
    let reader = ImageReader::new(Cursor::new(&bytes)).with_guessed_format().ok()?;
    let media = media_of(reader.format()?)?;
    Some(File {
        name: "image".into(),
        media,
        size: bytes.len(),
        pixels: Some(reader.into_dimensions().ok()?),
        data,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
        let mut encoded = Cursor::new(Vec::new());
        DynamicImage::new_rgb8(width, height).write_to(&mut encoded, format).unwrap();
        encoded.into_inner()
    }

    fn attach(name: &str, bytes: &[u8]) -> Result<File, String> {
        prepare_one(Upload { name: name.into(), data: BASE64.encode(bytes) })
            .map_err(|failure| failure.message)
    }

    #[test]
    fn an_image_is_known_by_its_content_and_converted_only_if_it_must_be() {
        let jpeg = picture(30, 20, ImageFormat::Jpeg);
        let kept = attach("misnamed.png", &jpeg).unwrap();
        assert_eq!((kept.media, kept.data), (Media::Jpeg, BASE64.encode(&jpeg)));
        assert_eq!(attach("old.bmp", &picture(30, 20, ImageFormat::Bmp)).unwrap().media, Media::Png);
        let wide = attach("wide.png", &picture(9000, 90, ImageFormat::Png)).unwrap();
        assert_eq!(returned_image(wide.data).unwrap().pixels, Some((2000, 20)));
    }

    #[test]
    fn text_is_text_even_if_it_starts_like_an_image() {
        let file = attach("cars.csv", "\u{feff}BMW,日本\r\n".as_bytes()).unwrap();
        assert_eq!((file.media, file.data), (Media::Text, BASE64.encode("BMW,日本\r\n".as_bytes())));
        assert_eq!(attach("cars.csv", b"BMW").unwrap().media, Media::Text);
    }

    #[test]
    fn a_refusal_names_the_file_and_the_cause() {
        let png = picture(300, 200, ImageFormat::Png);
        for (name, bytes, cause) in [
            ("cut.png", &png[..png.len() / 2], "damaged"),
            ("page.png", b"<html>Not found</html>".as_slice(), "what its name says"),
            ("cut.pdf", b"%PDF-1.7 and no end", "cut short"),
            ("junk.pdf", b"%PDF-1.7 junk %%EOF", "damaged"),
            ("locked.pdf", b"%PDF-1.7 /Encrypt<< startxref %%EOF", "encrypted"),
            (
                "book.pdf",
                format!("%PDF-1.7 {} startxref %%EOF", "/Type /Page ".repeat(101)).as_bytes(),
                "100 pages",
            ),
            ("program", b"\x7fELF\0\0", "only PNG"),
            ("empty.txt", b"", "empty"),
            ("long.log", &vec![b'x'; MAX_TEXT_LEN + 1], "256 KiB"),
        ] {
            let why = attach(name, bytes).unwrap_err();
            assert!(why.starts_with(name) && why.contains(cause), "{why}");
        }
    }

    #[test]
    fn a_prompt_takes_ten_files_of_ten_mebibytes_in_all() {
        let upload = |&len: &usize| Upload {
            name: "a".into(),
            data: "A".repeat((len * 4).div_ceil(3)) + &"=".repeat(len.next_multiple_of(3) - len),
        };
        let fits = |lens: &[usize]| check_amount(&lens.iter().map(upload).collect::<Vec<_>>()).is_ok();
        assert!(fits(&[1; 10]) && !fits(&[1; 11]));
        assert!(fits(&[5 << 20, 5 << 20]) && !fits(&[5 << 20, (5 << 20) + 1]));
    }

    #[test]
    fn the_longest_text_and_pdf_are_taken_and_longer_ones_are_not() {
        let text = |len: usize| attach("a.log", "x".repeat(len).as_bytes()).is_ok();
        assert!(text(256 << 10) && !text((256 << 10) + 1));
        let pdf = |pages: usize| format!("%PDF-1.7 {} startxref %%EOF", "/Type /Page ".repeat(pages));
        assert_eq!([100, 101].map(|pages| attach("a.pdf", pdf(pages).as_bytes()).is_ok()), [true, false]);
    }

    #[test]
    fn an_image_is_left_alone_up_to_its_largest_side_and_length() {
        let is_kept = |bytes: Vec<u8>| convert_image(bytes.clone()).unwrap().2 == bytes;
        assert_eq!([2000, 2001].map(|width| is_kept(picture(width, 4, ImageFormat::Png))), [true, false]);
        let padded = |len: usize| {
            let png = picture(3, 2, ImageFormat::Png);
            let padding = vec![0; len - png.len()];
            [png, padding].concat()
        };
        assert_eq!([3_700_000, 3_700_001].map(|len| is_kept(padded(len))), [true, false]);
    }
}
