"""Defaults and limits. `common.environment` reads the variables that change some of them."""

DEFAULT_ADDRESS = "127.0.0.1:50051"
CONSOLE_ADDRESS = "127.0.0.1:8080"
DEFAULT_RECOGNIZER = "age-invariant"
REQUEST_BYTES_KEY = "facewire-request-bytes"  # The metadata in which a call may announce its size.

VERIFY_RATE = 1e-4
SEARCH_RATE = 0.01
CANDIDATES = 5

DEFAULT_SOURCE = "stream"
LINGER_SECONDS = 3  # Someone who is unseen for this long has left.
NAME_WAIT_SECONDS = 1.5  # A face that has no name after this long is reported as a stranger.
KEEP_DAYS = 30
CAMERA_TIMEOUT_SECONDS = 15

MAX_IMAGE_BYTES = 256 * 2**20  # Holds MAX_PIXELS in colour, uncompressed.
MAX_PIXELS = 80_000_000
MAX_BASELINE_JPEG_PIXELS = 210_000_000  # Phones write 200 megapixels, and these decode at a reduced size.
MAX_JPEG_SCANS = 100
MIN_SIDE = 8
MAX_SIDE = 65_500  # JPEG's own limit.
MAX_CANDIDATES = 100
MAX_NAME_LENGTH = 256
MAX_NAMES = 256
MAX_LABELS = 64
MAX_LABEL_BYTES = 16 * 2**10
MAX_CHOSEN_FACES = 10_000
PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000
CONFIG_SECONDS = 5
PLUGIN_TIMEOUT_SECONDS = 10

MAX_CALLS = 128
MAX_STREAMS = 256
MAX_QUEUED_MIB = 512
REQUEST_TIMEOUT_SECONDS = 30
GRACE_SECONDS = 20


def cores() -> int:
    """The cores that this process may use, after its CPU affinity and cgroup quota."""
    import joblib

    return int(joblib.cpu_count())
