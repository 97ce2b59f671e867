"""A PDF on stdin, its text as JSON on stdout. A script, so that a hostile file can be stopped."""

import io
import json
import logging
import sys
from contextlib import suppress

_MEMORY = 1 << 30


def main(seconds: int, most_characters: int) -> None:
    with suppress(ImportError, ValueError):  # where a limit is lacking, the time-out remains
        import resource

        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    from pypdf import PdfReader

    logging.disable()
    reader = PdfReader(io.BytesIO(sys.stdin.buffer.read()))
    text, title, date = "", "", ""
    for page in reader.pages:
        text += page.extract_text() + "\n\n"
        if len(text) > most_characters:
            break
    with suppress(Exception):  # faulty metadata must not cost the text
        if stated := reader.metadata:
            title = str(stated.title or "")
            date = str(stated.creation_date or "")
    fields = {"text": text[: most_characters + 1], "title": title, "date": date}
    sys.stdout.buffer.write(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
