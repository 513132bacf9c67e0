"""The port on kafka-python."""

from stream_nb.kafka.python.admin import Admin as Admin
from stream_nb.kafka.python.consumer import Consumer as Consumer
from stream_nb.kafka.python.producer import Producer as Producer
