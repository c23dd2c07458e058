"""Reduce a library's error to the part that a student needs."""

import re

_NOISE = re.compile(
    r"""\x1b\[[0-9;]*m                                  # terminal colours
    | ^([ \t]*)File\ ".*(?:\n\1[ \t]+.*)*               # a traceback frame, with its code
    | (?:Original\ )?Traceback\ \(most\ recent\ call\ last\):
    | \{\{function_node\ .*?\}\}                        # TensorFlow's graph bookkeeping
    | \[\[.*?(?:\{\{node\ |Iterator|PyFunc).*?\]\]
    | \[Op:\w+\](?:\ name:.*)?
    | \ at\ 0x[0-9a-fA-F]+""",
    re.VERBOSE | re.MULTILINE,
)
_FOLDERS = re.compile(r"(?<![\w:/.)\]])(?:[A-Za-z]:\\+|/)(?:[^\s/\\'\"]+[/\\]+)+")
_LONGEST = 500


def one_line(error: BaseException) -> str:
    """Return `Type: message` on one line, without tracebacks, folders or addresses."""
    message = " ".join(_FOLDERS.sub("", _NOISE.sub("", str(error))).split())
    message = message.replace("。 ", "。")
    if len(message) > _LONGEST:
        message = f"{message[: _LONGEST // 2]} ... {message[-_LONGEST // 2 :]}"
    return f"{type(error).__name__}: {message}".rstrip()
