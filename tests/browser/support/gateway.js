// Learns the address of a session's gateway as its agent does.

import * as fs from "node:fs";
import { join } from "node:path";

/** Has Gemini CLI started by a script, as version managers do. It returns a function that gives the latest base URL. */
export function noteBaseUrl(computer) {
  const [command, note] = [join(computer.home, "bin/gemini"), join(computer.home, "base-url")];
  const program = fs.readlinkSync(command);
  fs.rmSync(command);
  const noting = `case "$*" in --acp) printf %s "$GOOGLE_GEMINI_BASE_URL" > '${note}' ;; esac`;
  computer.write(command, `#!/bin/bash\n${noting}\nexec '${program}' "$@"\n`, 0o755);
  return () => fs.readFileSync(note, "utf8");
}
