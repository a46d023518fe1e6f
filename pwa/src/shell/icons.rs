//! Outlines on a 24 by 24 grid, for [`pleat_output::view::icon`].

pub const LOGO: &str = "M3 18 7.5 6 12 18l4.5-12L21 18";
pub const ARROW_DOWN: &str = "M12 5v14M6 13l6 6 6-6";
pub const ARROW_UP: &str = "M12 19V5M6 11l6-6 6 6";
pub const CLOSE: &str = "M6 6l12 12M18 6 6 18";
pub const FOLDER: &str = "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V7Z";
pub const MAP: &str = "M4 4h6v6H4ZM14 4h6v6h-6ZM4 14h6v6H4ZM14 14h6v6h-6Z";
pub const MORE: &str = "m6 9 6 6 6-6";
pub const PHONE: &str = "M7 5a2 2 0 0 1 2-2h6a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2H9a2 2 0 0 1-2-2V5ZM11 17.5h2";
pub const PLUS: &str = "M12 5v14M5 12h14";
pub const PROMPT: &str = "m9 5 6 7-6 7";
pub const SPEECH: &str = "M4 6a2 2 0 0 1 2-2h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-7l-5 4v-4a2 2 0 0 1-2-2V6Z";
pub const STOP: &str = "M7 7h10v10H7Z";
pub const INFO: &str = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18ZM12 11v5.5M12 7.6v.1";
pub const KEYBOARD: &str = "M3 8a2 2 0 0 1 2-2h14a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V8ZM7 10h.1M10.3 10h.1M13.6 10h.1M17 10h.1M8 14h8";
pub const QUEUE: &str = "m4 6 4 4-4 4M12 8h8M12 13h8M6 18h14";
pub const SETTINGS: &str =
    "M4 7h9m4 0h3M4 17h3m4 0h9M15 5a2 2 0 1 0 0 4 2 2 0 0 0 0-4ZM9 15a2 2 0 1 0 0 4 2 2 0 0 0 0-4Z";
pub const TASKS: &str = "m12 4 9 5-9 5-9-5 9-5ZM3 14.5l9 5 9-5";
pub const TODOS: &str = "m3.5 7 2 2L9 5M13 7h8M3.5 17l2 2L9 15M13 17h8";
pub const UNPLUGGED: &str = "M5 5h14a1 1 0 0 1 1 1v10H4V6a1 1 0 0 1 1-1ZM2 19.5h20M10 8.5l4 4M14 8.5l-4 4";
pub const WARNING: &str = "M12 4 2.5 20h19L12 4ZM12 10v4.5M12 17.2v.1";
pub const DOTS: &str = "M5 11.5a.5.5 0 1 0 0 1 .5.5 0 0 0 0-1ZM12 11.5a.5.5 0 1 0 0 1 .5.5 0 0 0 0-1ZM19 11.5a.5.5 0 1 0 0 1 .5.5 0 0 0 0-1Z";
pub const SEARCH: &str = "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14ZM16 16l4.5 4.5";
