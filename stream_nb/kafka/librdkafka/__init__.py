"""The port on librdkafka, through confluent-kafka."""

from stream_nb.kafka.librdkafka.admin import Admin as Admin
from stream_nb.kafka.librdkafka.consumer import Consumer as Consumer
from stream_nb.kafka.librdkafka.producer import Producer as Producer
