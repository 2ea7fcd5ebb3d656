"""Parsing of the reports' tables and encoded arrays, for assertions."""

import base64
import zlib

import numpy as np


def decode_array(encoded):
    return np.frombuffer(zlib.decompress(base64.b64decode(encoded["base64"])), encoded["dtype"])


def to_printed_columns(table):
    """Return each column's cells as printed, without padding."""
    return {header.strip(): [str(cell).strip() for cell in table[header]] for header in table}
