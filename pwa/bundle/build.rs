//! Builds the app for WebAssembly, and leaves its files and a table of them for `lib.rs` to embed.

use std::{
    collections::HashMap,
    env,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, ensure};
use sha2::{Digest, Sha256};

const TARGET: &str = "wasm32-unknown-unknown";
const LOADER_IMPORT: &str = r#"import { initSync } from "./app.js";"#;
const HTML: &str = "text/html; charset=utf-8";

/// All that the app is made from, relative to the workspace.
const INPUTS: &[&str] = &[
    "Cargo.lock",
    "Cargo.toml",
    "protocol",
    "pwa/Cargo.toml",
    "pwa/client",
    "pwa/output",
    "pwa/src",
    "pwa/static",
    "pwa/style",
    "pwa/worker",
];

#[derive(Clone)]
struct File {
    name: String,
    content_type: &'static str,
    bytes: Vec<u8>,
}

fn main() -> Result<()> {
    let workspace = path_from_env("CARGO_MANIFEST_DIR")?.join("../..");
    let out = path_from_env("OUT_DIR")?;
    let release = env::var("PROFILE")? == "release";
    for input in INPUTS {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
    if !has_wasm_target()? {
        println!(
            "cargo::error=Pleat's app needs Rust's WebAssembly target. Run `rustup target add {TARGET}`, \
             or build with `./dev build`, which sets it up."
        );
        return Ok(());
    }

    let parts = out.join("split");
    let modules_of = split(&compile(&workspace, &out, release)?, &parts)?;
    let (glue, wasm) = bind(&parts.join("first.wasm"), release)?;
    // One file, since every request delays the start. The glue then imports the loader from itself.
    let loader = fs::read_to_string(parts.join("app.js"))?;
    let glue = glue + "\n" + loader.strip_prefix(LOADER_IMPORT).context("the parts' loader has changed")?;
    let statics = workspace.join("pwa/static");
    let made = |name: &str, content_type, bytes| File { name: name.into(), content_type, bytes };
    let read = |folder: &Path, name: &str, content_type| {
        anyhow::Ok(made(name, content_type, fs::read(folder.join(name)).context(name.to_owned())?))
    };
    let copied = |name, content_type| read(&statics, name, content_type);
    let styles = |folders: &[&str]| {
        let joined = folders.iter().map(|folder| join_styles(&workspace.join("pwa").join(folder)));
        anyhow::Ok(joined.collect::<Result<Vec<_>>>()?.concat())
    };
    let text = |name: &str| fs::read_to_string(statics.join(name));
    let sandbox = text("sandbox.html")?.replace("{script}", &text("sandbox.js")?);
    // All that a page names is relative to its base, so the app works under any path.
    let page = |name, base, modules: &[String]| {
        let preload =
            |it| format!(r#"<link rel="preload" as="fetch" crossorigin href="{{assets}}/{it}.wasm" />"#);
        let preloads: String = modules.iter().map(preload).collect();
        let page = text("index.html")?.replace("{base}", base).replace("<!-- {preloads} -->", &preloads);
        anyhow::Ok(made(name, HTML, page.into_bytes()))
    };
    let mut files = vec![
        // A link may open any page at this address, and says which only in its fragment.
        page("index.html", "./", &[])?,
        page("session.html", "../", modules_of.get("output").context("the app has no part named output")?)?,
        made("app.wasm", "application/wasm", wasm),
        made("app.js", "text/javascript", glue.into_bytes()),
        made("app.css", "text/css", styles(&["style", "style/themes"])?),
        made("views.css", "text/css", styles(&["style/views"])?),
        copied("boot.js", "text/javascript")?,
        made("control.css", "text/css", styles(&["style/control"])?),
        made("context.css", "text/css", styles(&["style/context"])?),
        made("phone.css", "text/css", styles(&["style/phone"])?),
        copied("phone.js", "text/javascript")?,
        read(&workspace.join("pwa/worker"), "worker.js", "text/javascript")?,
        made("sandbox.html", HTML, sandbox.into_bytes()),
        copied("theme.js", "text/javascript")?,
        copied("icon.svg", "image/svg+xml")?,
        copied("icon-working.svg", "image/svg+xml")?,
        copied("icon-waiting.svg", "image/svg+xml")?,
    ];
    for path in sorted_files(&parts, "wasm")?.iter().filter(|path| !path.ends_with("first.wasm")) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let bytes = if release { without_names(path)? } else { fs::read(path)? };
        files.push(made(&name, "application/wasm", bytes));
    }

    // One folder for all of them, so that they can name each other and two versions never mix.
    let folder = format!("assets/{}", content_hash(&files));
    for page in &mut files[..2] {
        page.bytes = String::from_utf8(page.bytes.clone())?.replace("{assets}", &folder).into_bytes();
    }
    let names: Vec<_> = files.iter().map(|file| &file.name).collect();
    let worker =
        format!("import {{ serve }} from \"./{folder}/worker.js\";\nserve({folder:?}, {names:?});\n");
    // These keep their addresses from one version to the next.
    let lasting = [
        files[0].clone(),
        files[1].clone(),
        made("sw.js", "text/javascript", worker.into_bytes()),
        copied("manifest.json", "application/json")?,
        copied("icon-192.png", "image/png")?,
        copied("icon-512.png", "image/png")?,
        copied("badge.png", "image/png")?,
    ];
    let mut table = String::from("&[\n");
    let versioned = files.iter().map(|file| (format!("{folder}/{}", file.name), file));
    for (path, file) in lasting.iter().map(|file| (file.name.clone(), file)).chain(versioned) {
        let plain = embed(&out.join(&file.name), &file.bytes)?;
        let brotli = if release {
            format!("Some({})", embed(&out.join(format!("{}.br", file.name)), &compress(&file.bytes)?)?)
        } else {
            "None".to_owned()
        };
        let content_type = file.content_type;
        writeln!(
            table,
            "Asset {{ path: {path:?}, content_type: {content_type:?}, plain: {plain}, brotli: {brotli} }},"
        )?;
    }
    Ok(fs::write(out.join("assets.rs"), table + "]")?)
}

fn path_from_env(name: &str) -> Result<PathBuf> {
    env::var_os(name).map(PathBuf::from).with_context(|| format!("cargo did not set {name}"))
}

fn has_wasm_target() -> Result<bool> {
    let output = Command::new(path_from_env("RUSTC")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?;
    Ok(output.status.success() && Path::new(String::from_utf8(output.stdout)?.trim()).is_dir())
}

/// Returns the path of the module.
fn compile(workspace: &Path, out: &Path, release: bool) -> Result<PathBuf> {
    // The outer cargo has locked its own folders. One folder beside them serves build, check and clippy alike.
    let target_dir = out.ancestors().find(|dir| dir.join("CACHEDIR.TAG").exists()).unwrap_or(out).join("pwa");
    let (profile, profile_dir) = if release { ("app", "app") } else { ("dev", "debug") };
    let status = Command::new(path_from_env("CARGO")?)
        .current_dir(workspace)
        .args(["rustc", "--package", "pleat-pwa", "--target", TARGET, "--profile", profile, "--target-dir"])
        .arg(&target_dir)
        // Splitting works from the linker's relocations.
        .args(["--", "-Clink-arg=--emit-relocs"])
        // Binding drops debug information anyway.
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        // These describe the outer build: its flags, clippy, and the folder it has locked.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        .status()
        .context("could not run cargo")?;
    ensure!(status.success(), "the app did not compile for {TARGET}");
    Ok(target_dir.join(TARGET).join(profile_dir).join("pleat_pwa.wasm"))
}

/// Moves what `pwa/src/shell/later.rs` lists into modules of their own. Returns those that each part needs.
fn split(module: &Path, folder: &Path) -> Result<HashMap<String, Vec<String>>> {
    // An earlier build may have split it differently.
    fs::remove_dir_all(folder).ok();
    fs::create_dir_all(folder)?;
    let (whole, first) = (fs::read(module)?, folder.join("first.wasm"));
    let mut options = wasm_split_cli_support::Options::new(&whole);
    options.output_dir = folder;
    options.main_out_path = &first;
    options.link_name = "./app.js";
    options.main_module = "./app.js";
    let split = wasm_split_cli_support::transform(options)
        .map_err(|error| anyhow!("could not split the app: {error:?}"))?;
    Ok(split.prefetch_map)
}

/// Returns the JavaScript glue, and the module that goes with it.
fn bind(module: &Path, release: bool) -> Result<(String, Vec<u8>)> {
    let mut output = wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .out_name("app")
        .web(true)?
        .demangle(false)
        // The later module shares the table and the stack.
        .keep_lld_exports(true)
        .remove_name_section(release)
        .remove_producers_section(true)
        .generate_output()?;
    // Each import's name ends in a hash, which no compression shortens, and both files hold it.
    let mut glue = output.js().to_owned();
    for (index, import) in
        output.wasm_mut().imports.iter_mut().filter(|it| it.name.starts_with("__wbg_")).enumerate()
    {
        let short = format!("w{index}");
        glue = glue.replace(&import.name, &short);
        import.name = short;
    }
    Ok((glue, output.wasm_mut().emit_wasm()))
}

/// The names of its functions are a quarter of its size.
fn without_names(module: &Path) -> Result<Vec<u8>> {
    let mut config = walrus::ModuleConfig::new();
    Ok(config.generate_name_section(false).generate_producers_section(false).parse_file(module)?.emit_wasm())
}

fn sorted_files(folder: &Path, ending: &str) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == ending));
    paths.sort();
    Ok(paths)
}

/// Every style sheet in `folder`, in the order of their names.
fn join_styles(folder: &Path) -> Result<Vec<u8>> {
    let mut joined = Vec::new();
    for path in sorted_files(folder, "css")? {
        let styles = fs::read_to_string(&path)?;
        let outside_comments =
            styles.split("/*").map(|part| part.split_once("*/").map_or(part, |(_, rest)| rest));
        joined.extend(
            outside_comments.flat_map(str::lines).flat_map(|line| [line.trim(), "\n"]).flat_map(str::bytes),
        );
    }
    Ok(joined)
}

fn content_hash(files: &[File]) -> String {
    let hash = files.iter().fold(Sha256::new(), |hash, file| hash.chain_update(Sha256::digest(&file.bytes)));
    data_encoding::HEXLOWER.encode(&hash.finalize()[..8])
}

fn compress(mut bytes: &[u8]) -> Result<Vec<u8>> {
    let mut packed = Vec::new();
    brotli::BrotliCompress(&mut bytes, &mut packed, &brotli::enc::BrotliEncoderParams::default())?;
    Ok(packed)
}

/// Writes the file, and returns the expression that includes it.
fn embed(path: &Path, bytes: &[u8]) -> Result<String> {
    fs::write(path, bytes)?;
    Ok(format!("include_bytes!({:?})", path.to_str().context("the build folder's path is not Unicode")?))
}
