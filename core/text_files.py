"""Reading the text of a file that a user gave."""

from guardsmith.core.errors import GuardsmithError

ENCODING = "utf-8-sig"


def not_utf8(name: str) -> GuardsmithError:
    return GuardsmithError(
        f"{name} is not UTF-8 text. Save it again as UTF-8 (in Excel: CSV UTF-8, or .xlsx)."
    )


def decode(content: bytes, name: str) -> str:
    try:
        return content.decode(ENCODING)
    except UnicodeDecodeError as error:
        raise not_utf8(name) from error
