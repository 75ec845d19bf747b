"""Limits on input, set well above real use, so that absurd input is refused quickly."""

from asc_keras.errors import InputError

CHANNELS = 64
MIN_SAMPLE_RATE = 1_000
SAMPLE_RATE = 768_000
CLASSES = 2_000
TABLE_BYTES = 256 * 2**20
INDEX_BYTES = 2**30
PICKLE_BYTES = 8 * 2**30
MODEL_BYTES = 2 * 2**30
UNPACKED_ARCHIVE_BYTES = 64 * 2**30
STACK_VALUES = 2**26  # in one piece or one model window


def require_at_most(amount: float, limit: float, what: str, error: type[InputError] = InputError) -> None:
    """Refuse `amount` above `limit`; `what` names the file and the quantity."""
    if amount > limit:
        raise error(f"{what} is {amount:,.0f}, above the limit of {limit:,.0f}.")
