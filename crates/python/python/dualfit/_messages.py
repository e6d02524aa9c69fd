"""The library's warnings and errors, which name options as the command line does."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

#: An option, or else a quoted text of the user's, which has to stay as it is.
_OPTION = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![\w-])--([a-z][a-z0-9-]*)')


def pythonic(message: str) -> str:
    """The message with `l1_ratio` for --l1-ratio, and so on."""
    return _OPTION.sub(lambda m: f"`{m[1].replace('-', '_')}`" if m[1] else m[0], message)


@contextmanager
def relayed(stacklevel: int) -> Iterator[list[str]]:
    """Gives a list for warnings, which are issued on the way out, even before an error."""
    texts: list[str] = []
    try:
        yield texts
    except ValueError as error:
        if type(error) is ValueError:
            error.args = (pythonic(str(error)),)
        raise
    except KeyboardInterrupt:
        # These would speak of a model that the caller never gets.
        texts.clear()
        raise
    finally:
        for text in texts:
            # This generator and contextlib have a frame each.
            warnings.warn(pythonic(text), stacklevel=stacklevel + 2)
