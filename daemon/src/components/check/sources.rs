//! Components that show files: their content is copied now, so that history does not change with the workspace.

use std::path::Path;

use data_encoding::BASE64;
use pleat_protocol::{
    component::props::{Code, Diff, Image, MAX_CODE_LEN, MAX_CODE_LINES, MAX_DIFF_LINES},
    document::Media,
};
use similar::TextDiff;

use crate::{
    agents::event::File,
    attachments::returned_image,
    components::conform::Remarks,
    workspace::{self, TIME_LIMIT, Workspace},
};

const MAX_IMAGE_LEN: u64 = 8 << 20;
const MAX_PIXELS: u64 = 25_000_000;

/// Above any source file.
const MAX_SOURCE_LEN: u64 = 8 << 20;

/// Its `data` is the text itself.
pub fn text_file(name: &str, text: String) -> File {
    File { name: name.into(), media: Media::Text, size: text.len(), pixels: None, data: text }
}

pub async fn diff(
    diff: &mut Diff,
    workspace: &Workspace,
    remarks: &mut Remarks,
) -> Result<Vec<File>, String> {
    let mut files = Vec::new();
    for (index, passage) in diff.items.iter_mut().enumerate() {
        let at = |why| format!("items[{index}].path {why}");
        passage.path = workspace.relative(&passage.path).map_err(at)?;
        passage.is_from_workspace = passage.old.is_none() && passage.new.is_none();
        let hunks = if passage.is_from_workspace {
            let found = tokio::time::timeout(TIME_LIMIT, workspace::hunks(workspace, &passage.path)).await;
            let whole = found.unwrap_or_else(|_| Err("took git too long.".into())).map_err(at)?;
            remarks.note_dropped(whole.lines().count().saturating_sub(MAX_DIFF_LINES), "line");
            whole.split_inclusive('\n').take(MAX_DIFF_LINES).collect()
        } else {
            written_hunk(
                &passage.old.take().unwrap_or_default(),
                &passage.new.take().unwrap_or_default(),
                passage.line,
            )
        };
        files.push(text_file(&passage.path, hunks));
    }
    Ok(files)
}

/// The whole passage is kept, so that its new text can be copied from it.
fn written_hunk(old: &str, new: &str, line: Option<u32>) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let header = line.map(|line| format!("@@ -{line},{} +{line},{} @@\n", old.len(), new.len()));
    let diff = TextDiff::configure().timeout(crate::agents::diff::TIME_LIMIT).diff_slices(&old, &new);
    header
        .into_iter()
        .chain(diff.iter_all_changes().map(|line| format!("{}{}\n", line.tag(), line.value())))
        .collect()
}

pub async fn code(
    code: &mut Code,
    workspace: &Workspace,
    remarks: &mut Remarks,
) -> Result<Vec<File>, String> {
    let (first, is_written) = (code.line.unwrap_or(1) as usize, code.text.is_some());
    let (whole, skipped, wanted) = match (code.text.take(), &mut code.path) {
        (Some(text), _) => (text, 0, usize::MAX),
        (None, None) => return Err("text or path is required, such as \"path\": \"src/main.rs\".".into()),
        (None, Some(path)) => {
            let text =
                workspace.read_text(path, MAX_SOURCE_LEN).await.map_err(|why| format!("path {why}"))?;
            *path = workspace.relative(path)?;
            let wanted = code.end_line.map_or(usize::MAX, |last| (last as usize + 1).saturating_sub(first));
            if wanted == 0 || text.lines().nth(first - 1).is_none() {
                return Err("line must be within the file and at most end_line, such as 1.".into());
            }
            (text, first - 1, wanted)
        }
    };
    let lines = || whole.lines().skip(skipped).take(wanted);
    let mut text = lines().take(MAX_CODE_LINES).collect::<Vec<_>>().join("\n");
    let cut = text.split_off(text.floor_char_boundary(MAX_CODE_LEN));
    remarks.characters_cut += cut.chars().take_while(|&it| it != '\n').count();
    let shown = first..first + text.split('\n').count();
    remarks.note_dropped(lines().count().saturating_sub(shown.len()), "line");
    let marks = code.marks.len();
    code.marks.retain(|mark| shown.contains(&(mark.line as usize)));
    remarks.note_dropped(marks - code.marks.len(), "mark");

    let from_name =
        code.path.as_deref().map(Path::new).and_then(|path| path.extension().or(path.file_name())?.to_str());
    code.language = code.language.take().or(from_name.map(Into::into));
    if is_written {
        code.text = Some(text);
        return Ok(Vec::new());
    }
    Ok(vec![text_file(code.path.as_deref().unwrap_or_default(), text)])
}

pub async fn image(image: &Image, workspace: &Workspace) -> Result<Vec<File>, String> {
    let mut files = Vec::new();
    for (field, path) in [("path", Some(&image.path)), ("compare_path", image.compare_path.as_ref())] {
        let Some(path) = path else { continue };
        let bytes = workspace.read(path, MAX_IMAGE_LEN).await.map_err(|why| format!("{field} {why}"))?;
        let file = returned_image(BASE64.encode(&bytes)).ok_or_else(|| {
            format!("{field} must be a PNG, JPEG, WebP or GIF file. For SVG, use emit_artifact.")
        })?;
        if file.pixels.is_some_and(|(width, height)| u64::from(width) * u64::from(height) > MAX_PIXELS) {
            return Err(format!("{field} is over {} megapixels. Scale it down.", MAX_PIXELS / 1_000_000));
        }
        files.push(File { name: path.rsplit('/').next().unwrap_or(path).into(), ..file });
    }
    Ok(files)
}
