-- The context of a session in which somebody has folded or steered. Any other is read from the agent's record.
CREATE TABLE contexts (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    -- The overlay, the dials and the batch.
    state TEXT NOT NULL
) STRICT;

-- Apart from the state, since they are large and that changes with every request.
CREATE TABLE context_preambles (
    session INTEGER PRIMARY KEY REFERENCES contexts ON DELETE CASCADE,
    preamble TEXT NOT NULL
) STRICT;

CREATE TABLE context_messages (
    session INTEGER NOT NULL REFERENCES contexts ON DELETE CASCADE,
    n INTEGER NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (session, n)
) STRICT;

-- Who changed what.
CREATE TABLE context_log (
    session INTEGER NOT NULL REFERENCES contexts ON DELETE CASCADE,
    n INTEGER NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (session, n)
) STRICT, WITHOUT ROWID;

-- The agent's id for a tool call, by which its entry and its blocks find each other.
CREATE TABLE calls (
    session INTEGER NOT NULL,
    entry INTEGER NOT NULL,
    key TEXT NOT NULL,
    PRIMARY KEY (session, entry),
    FOREIGN KEY (session, entry) REFERENCES entries ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
