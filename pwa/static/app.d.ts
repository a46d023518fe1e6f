// The parts of the glue that our own scripts use. wasm-bindgen writes the glue during the build.

export default function init(options: { module_or_path: URL | Response }): Promise<unknown>;
export function start(): void;
export function answer(computer: string, session: string, ask: number, choice: string): Promise<string | undefined>;
