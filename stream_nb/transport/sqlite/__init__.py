"""The port on SQLite, for one machine with no broker."""

from stream_nb.transport.sqlite.admin import Admin as Admin
from stream_nb.transport.sqlite.consumer import Consumer as Consumer
from stream_nb.transport.sqlite.producer import Producer as Producer
