"""The JSON records that users send, to typed inputs and back."""

from crowdfuse_stream.wire.encoding import encode
from crowdfuse_stream.wire.parser import Parser
from crowdfuse_stream.wire.rejection import REJECTED_TEXT_BYTES, Rejected, rejected
from crowdfuse_stream.wire.values import parse_time

__all__ = ["REJECTED_TEXT_BYTES", "Parser", "Rejected", "encode", "parse_time", "rejected"]
